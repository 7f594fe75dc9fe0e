import numpy as np
from sklearn.linear_model import Ridge

from annotations.predictions.sources.classifier.classifier import PENALTY, Classifier, Example, Lesson, cross_validated
from annotations.predictions.sources.classifier.features import Document, text_words


def random_words(count):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list("abcdefghij"), 8)) for _ in range(count)]


def test_random_labels_cannot_be_learnt_from_an_items_other_bugs():
    documents, random = dict(enumerate(map(Document, random_words(60)))), np.random.default_rng(1)
    bugs = [Example(item, ((int(random.integers(1, 3)),),)) for item in documents]
    accuracy = cross_validated(Classifier(documents, documents), Lesson("stage", bugs * 3, []))
    assert accuracy.bugs == 180
    assert accuracy.first / accuracy.bugs < 0.7


def test_the_scores_are_those_of_scikit_learns_ridge_regression():
    words, random = random_words(30), np.random.default_rng(1)
    documents = {key: Document(*(" ".join(random.choice(words, 4)) for _ in "ab"), (words[key],)) for key in range(30)}
    classifier, wanted = Classifier(documents, range(25)), np.eye(3)[random.integers(0, 3, 20)]
    rows = np.c_[classifier.features.of(range(30)).toarray(), np.ones(30)]
    expected = Ridge(PENALTY, fit_intercept=False).fit(rows[:20], wanted - wanted.mean(axis=0)).predict(rows)
    scores = classifier.fit(dict(enumerate(wanted))).scores(range(30))
    assert np.allclose(scores, expected + wanted.mean(axis=0), atol=1e-4)


def test_paths_alone_are_enough_and_are_given_as_the_reason():
    folders = dict(enumerate(["frontend", "codegen"] * 8))
    documents = {key: Document("", paths=(f"{folder}/file{key}.py",)) for key, folder in folders.items()}
    classifier = Classifier(documents | {"new": Document("Überlauf 修复", paths=("frontend/new.py",))}, documents)
    model = classifier.fit({key: np.eye(2)[key % 2] for key in documents})
    assert model.probabilities(["new"]).argmax() == 0
    assert model.reasons(["new"], np.array([0]))[0][0] == "frontend"


def test_documents_with_nothing_to_read_get_the_share_of_each_code():
    documents = dict.fromkeys(range(4), Document(""))
    model = Classifier(documents, documents).fit({key: np.eye(2)[min(key, 1)] for key in documents})
    assert np.allclose(model.probabilities([0]), [[0.25, 0.75]])


def test_similar_documents_leave_out_the_item_itself_and_strangers():
    documents = {1: Document("Wrong dtype in cast"), 2: Document("Cast keeps dtype"), 3: Document("Deadlock at exit")}
    assert Classifier(documents, documents).most_similar(documents, among=[1, 2, 3]) == {1: [2], 2: [1], 3: []}


def test_templates_and_trailers_are_not_read():
    body = "<!-- Thanks for\r\ncontributing -->\r\nSummary: wrong dtype\r\nSigned-off-by: rater-a\r\ncast <!-- cut sho"
    assert text_words(Document("Fix", body)) == ["fix", "wrong", "dtype", "cast"]
