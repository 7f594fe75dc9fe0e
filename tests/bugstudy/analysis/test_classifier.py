import numpy as np
import pytest

from bugstudy.analysis.classifier import Classifier, Example, cross_validated
from bugstudy.analysis.features import Document, most_similar

DESCRIPTIONS = {(1,): Document("Loading"), (2,): Document("Lowering")}


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr("bugstudy.analysis.classifier.TREES", 5)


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
