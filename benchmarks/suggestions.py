"""How often the classifier guesses the labels of the paper's 603 bugs.

    python benchmarks/suggestions.py WORKBOOK HISTORY [--seeds 3]

Titles and paths come from the authors' workbook. HISTORY is a folder with a .jsonl.gz file for each repository, with
each pull request's `repo`, `number`, `title`, and `body`.
"""

import argparse
import gzip
import json
import os
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from annotations.predictions.sources.classifier.classifier import cross_validated, folds
from bugstudy.launcher import set_up_django

# The classifier was developed on the folds of seeds 0 to 2.
FIRST_SEED = 10


def history_store(study, history):
    """Give the workbook's items their descriptions. They keep its titles and paths."""
    from scrapers.items.repositories import repository_find
    from scrapers.models import Item

    own = {(item.repository_id, item.number): item for item in Item.objects.filter(candidates__study=study)}
    found = []
    for file in sorted(history.glob("*.jsonl.gz")):
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            records = list(map(json.loads, lines))
        repository = repository_find(records[0]["repo"])
        for record in records:
            if item := own.get((repository.id, record["number"])):
                item.body = record["body"]
                found.append(item)
    Item.objects.bulk_update(found, ["body"], batch_size=100)
    with_body = sum(bool(item.body.strip()) for item in found)
    print(f"The history has {len(found)} of {len(own)} pull requests, {with_body} with a body.")


def lessons(workbook, history):
    """The documents, the classifier and each dimension's lesson."""
    from annotations.predictions.sources.classifier.material import documents_of, examples_of, lessons_of
    from annotations.spreadsheets.imports.paper import paper_import
    from annotations.verdicts.current_codebook import codebook_of
    from annotations.verdicts.storage import answers_read
    from bugstudy.accounts.services import owner_get_or_create
    from bugstudy.upgrading import prepare_database

    prepare_database()
    study = paper_import(content=workbook.read_bytes(), lead=owner_get_or_create()).study
    history_store(study, history)
    verdict_ids = dict(study.candidates.decided().order_by("id").values_list("id", "decision__verdict_id"))
    verdicts = answers_read(verdict_ids.values())
    answers = {id: verdicts[verdict_id] for id, verdict_id in verdict_ids.items()}
    documents = documents_of(answers)
    dimensions = [codebook_of(study).by_key[key] for key in ("root_cause", "stage", "symptom")]
    return documents, *lessons_of([(each, examples_of(each, answers)) for each in dimensions], documents)


def plain_accuracy(documents, lesson, seed):
    """TF-IDF of all the text with logistic regression, in the same folds."""
    examples = [example for bugs in lesson.bugs.values() for example in bugs]
    read = (documents[example.item] for example in examples)
    texts = np.array([" ".join([each.title, each.body, *each.paths]) for each in read], dtype=object)
    codes = np.array([example.labels[0][0] for example in examples])
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, token_pattern="[A-Za-z]+"), LogisticRegression(C=10, max_iter=1000)
    )
    tests = [np.isin([example.item for example in examples], fold) for fold in folds(lesson.bugs, seed)]
    right = sum((model.fit(texts[~test], codes[~test]).predict(texts[test]) == codes[test]).sum() for test in tests)
    return right / len(examples)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workbook", type=Path)
    parser.add_argument("history", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="how many times to deal the five folds")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(BUGSTUDY_HOME=home, DATABASE_URL="")
        set_up_django()
        documents, classifier, by_key = lessons(arguments.workbook, arguments.history)
        for name, lesson in by_key.items():
            runs = [cross_validated(classifier, lesson, seed) for seed in seeds]
            first, three, commonest = (
                np.array([[r.first, r.in_first_three, r.commonest] for r in runs]).T / runs[0].bugs
            )
            plain = np.mean([plain_accuracy(documents, lesson, seed) for seed in seeds])
            print(
                f"{name}: {runs[0].bugs} bugs; "
                f"first guess {first.mean():.1%} ({first.min():.1%} to {first.max():.1%}); "
                f"first three {three.mean():.1%}; plain {plain:.1%}; commonest {commonest.mean():.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
