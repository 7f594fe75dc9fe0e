import numpy as np
import pytest

from annotations.suggestions.classifier import Classifier, Example, cross_validated
from annotations.suggestions.features import Document, most_similar, text_words
from annotations.suggestions.word_vectors import word_vectors_learn

DESCRIPTIONS = {(1,): Document("Loading"), (2,): Document("Lowering")}


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr("annotations.suggestions.classifier.TREES", 5)


def test_random_labels_cannot_be_learnt_from_an_items_other_bugs():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghij"), 8)) for _ in range(60)]
    items = [Example(item, Document(word), ((int(random.integers(1, 3)),),)) for item, word in enumerate(words)]
    accuracy = cross_validated(items * 3, DESCRIPTIONS)
    assert accuracy.bugs == 180
    assert accuracy.first / accuracy.bugs < 0.7


def test_paths_alone_are_enough_and_are_given_as_the_reason():
    examples = [
        Example(item, Document("", paths=(f"{folder}/file{item}.py",)), ((code,),))
        for item, (folder, code) in enumerate([("frontend", 1), ("codegen", 2)] * 8)
    ]
    classifier, document = Classifier(examples, DESCRIPTIONS), Document("Überlauf 修复", paths=("frontend/new.py",))
    row = classifier.features.read([document])
    assert classifier.scores(row).argmax() == 0
    assert classifier.reasons(document, row, [0])[0][0] == "frontend"


def test_similar_documents_leave_out_the_item_itself_and_strangers():
    documents = {1: Document("Wrong dtype in cast"), 2: Document("Cast keeps dtype"), 3: Document("Deadlock at exit")}
    assert most_similar(documents, among=[1, 2, 3]) == {1: [2], 2: [1], 3: []}


def test_a_word_that_no_decision_has_is_understood_by_its_company(monkeypatch):
    monkeypatch.setattr("annotations.suggestions.word_vectors.SIZE", 4)
    random = np.random.default_rng(0)
    topics = {code: ["".join(random.choice(list("abcdefghij"), 8)) for _ in range(16)] for code in (1, 2)}
    strangers = {1: "zzz", 2: "yyy"}
    texts = [random.choice([*topics[code], strangers[code]], 5).tolist() for code in (1, 2) for _ in range(200)]
    titles = [(word, code) for code, words in topics.items() for word in words]
    examples = [Example(item, Document(word), ((code,),)) for item, (word, code) in enumerate(titles)]

    classifier = Classifier(examples, DESCRIPTIONS, word_vectors_learn(texts))

    for column, word in enumerate(strangers.values()):
        row = classifier.features.read([Document(word)])
        assert classifier.scores(row)[0, column] > 0.7
        assert classifier.reasons(Document(word), row, [column]) == [[word]]


@pytest.mark.parametrize("texts", [[], [[]] * 9, [["fix", "crash"]] * 9])
def test_too_little_text_gives_no_word_vectors(texts):
    assert word_vectors_learn(texts) is None


def test_templates_and_trailers_are_not_read():
    body = "<!-- Thanks for\r\ncontributing -->\r\nSummary: wrong dtype\r\nSigned-off-by: rater-a\r\ncast <!-- cut sho"
    assert text_words(Document("Fix", body)) == ["fix", "wrong", "dtype", "cast"]
