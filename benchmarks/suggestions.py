"""How often the classifier guesses the labels of the paper's 603 bugs.

    python benchmarks/suggestions.py WORKBOOK HISTORY [--seeds 3]

Titles and paths come from the authors' workbook. HISTORY is a folder of .jsonl.gz files with each pull request's
`repo`, `number` and `body`.
"""

import argparse
import gzip
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from bugstudy.analysis.classifier import cross_validated, folds
from bugstudy.analysis.features import LONGEST_BODY, Document
from bugstudy.launcher import set_up_django

# The classifier was developed on the folds of seeds 0 to 2.
FIRST_SEED = 10


def lessons(workbook, history):
    """Each dimension's name, examples and descriptions."""
    from annotations.codebooks.current import codebook_of
    from annotations.imports.paper import paper_import
    from annotations.suggestions.material import descriptions_of, examples_of
    from annotations.verdicts import answers_read
    from bugstudy.accounts.services import owner_get_or_create
    from bugstudy.database import prepare_database

    prepare_database()
    study = paper_import(content=workbook.read_bytes(), lead=owner_get_or_create()).study
    records = {}
    for file in history.glob("*.jsonl.gz"):
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            records |= {(record["repo"].lower(), record["number"]): record for record in map(json.loads, lines)}
    candidates = list(study.candidates.decided().select_related("item__repository", "decision").order_by("id"))
    verdicts = answers_read(candidate.decision.verdict_id for candidate in candidates)
    answers = {candidate.id: verdicts[candidate.decision.verdict_id] for candidate in candidates}
    rows = pd.read_excel(workbook, "ALL").fillna("")
    paths = {(row.project, row.pr_id): tuple(row.files.split()) for row in rows.itertuples()}
    documents, found = {}, 0
    for candidate in candidates:
        item, names = candidate.item, candidate.item.repository.names.values_list("key", flat=True)
        record = next(filter(None, (records.get((name, item.number)) for name in names)), {})
        found += bool(record)
        body = record.get("body", "")[:LONGEST_BODY]
        documents[candidate.id] = Document(item.title, body, paths[candidate.project.name, item.number])
    print(f"{len(candidates)} pull requests, of which the history has {found}.", flush=True)

    dimensions = codebook_of(study).by_key
    for key in ("root_cause", "stage", "symptom"):
        examples = examples_of(dimensions[key], answers, documents)
        yield key, examples, descriptions_of(dimensions[key], examples)


def plain_accuracy(examples, seed):
    """TF-IDF of all the text with logistic regression, in the same folds."""
    texts = np.array([" ".join([e.document.title, e.document.body, *e.document.paths]) for e in examples], dtype=object)
    codes = np.array([example.labels[0][0] for example in examples])
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, token_pattern="[A-Za-z]+"), LogisticRegression(C=10, max_iter=1000)
    )
    splits = folds([example.item for example in examples], seed)
    right = sum(
        (model.fit(texts[train], codes[train]).predict(texts[test]) == codes[test]).sum() for train, test in splits
    )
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
        for name, examples, descriptions in lessons(arguments.workbook, arguments.history):
            runs = [cross_validated(examples, descriptions, seed) for seed in seeds]
            first, three, commonest = np.array([[r.first, r.in_first_three, r.commonest] for r in runs]).T / len(
                examples
            )
            plain = np.mean([plain_accuracy(examples, seed) for seed in seeds])
            print(
                f"{name}: {len(examples)} bugs; "
                f"first guess {first.mean():.1%} ({first.min():.1%} to {first.max():.1%}); "
                f"first three {three.mean():.1%}; plain {plain:.1%}; commonest {commonest.mean():.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
