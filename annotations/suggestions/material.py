"""A study's items and decisions as the classifier reads them."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from django.db.models.functions import Coalesce, Left

from annotations.holdings.visibility import items_seen
from annotations.judgements.answers import Answer
from annotations.models import Candidate, Study
from annotations.suggestions.classifier import Example, Path
from annotations.suggestions.features import LONGEST_BODY, Document, text_words
from annotations.suggestions.word_vectors import WordVectors, word_vectors_learn
from bugstudy.analysis.codebook import Dimension
from bugstudy.database.batching import batches
from scrapers.models import ChangedFile, Item, Repository

# Stands for "none applies" where a code's id would.
NO_CODE = 0
MOST_ITEMS_FOR_WORD_VECTORS = 20_000


def documents_of(candidate_ids: Iterable[int]) -> dict[int, Document]:
    """Items with nothing to read, as a spreadsheet's stubs are until a scrape, are left out."""
    documents = {}
    for ids in batches(candidate_ids):
        candidates = Candidate.objects.filter(id__in=ids).order_by("id")
        paths = defaultdict(list)
        files = ChangedFile.objects.filter(item__in=candidates.values("item_id")).order_by("id")
        for item_id, filename in files.values_list("item_id", "filename"):
            paths[item_id].append(filename)
        rows = candidates.values_list("id", "item_id", "item__title", Left("item__body", LONGEST_BODY))
        for id, item_id, title, body in rows:
            if (document := Document(title, body, tuple(paths[item_id]))).has_features:
                documents[id] = document
    return documents


def word_vectors_of(study: Study, *, without: Collection[int]) -> WordVectors | None:
    """From the newest scraped items of the study's repositories.

    `without` are the ids of the candidates that accuracy is measured on, which must be as strange as a new item is.
    """
    left_out = {item_id for id, item_id in study.candidates.values_list("id", "item_id") if id in without}
    items = items_seen(study).filter(repository__in=Repository.objects.filter(projects__study=study))
    newest = items.order_by(Coalesce("created_at", "landed_at", "scraped_at").desc(), "id").values_list("id", flat=True)
    ids = [id for id in newest[: MOST_ITEMS_FOR_WORD_VECTORS + len(left_out)] if id not in left_out]
    texts = []
    for batch in batches(ids[:MOST_ITEMS_FOR_WORD_VECTORS]):
        rows = Item.objects.filter(id__in=batch).order_by("id").values_list("title", Left("body", LONGEST_BODY))
        texts += [list(map(sys.intern, text_words(Document(title, body)))) for title, body in rows]
    return word_vectors_learn(texts)


def _path(dimension: Dimension, code_id: int) -> Path:
    return tuple(code.id for code in dimension.path(code_id))


def examples_of(
    dimension: Dimension, answers: Mapping[int, Answer], documents: Mapping[int, Document]
) -> list[Example]:
    """One for each bug that has this label, in the order of `answers`, which are by candidate id."""
    return [
        Example(id, documents[id], tuple(sorted({_path(dimension, code_id) for code_id in label})) or ((NO_CODE,),))
        for id, answer in answers.items()
        for bug in answer.bugs
        if isinstance(label := bug.get(dimension.key), tuple)
    ]


def descriptions_of(dimension: Dimension, examples: Iterable[Example]) -> dict[Path, Document]:
    """The codebook's words on the codes that raters can choose, and on those that the examples have."""
    used = {code_id for example in examples for path in example.labels for code_id in path}
    descriptions = {
        _path(dimension, code.id): Document(code.name, f"{code.definition}\n{code.example}")
        for code in dimension.walk()
        if code.id in used or all(above.state == "active" for above in dimension.path(code.id))
    }
    return descriptions | ({(NO_CODE,): Document(dimension.none_name)} if NO_CODE in used else {})
