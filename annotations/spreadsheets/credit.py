"""What a team has changed of the labels that it credits to others."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db.models import F, Q
from django.utils.text import get_text_list

from annotations.models import Annotation, Event, Label, Study
from annotations.spreadsheets.layout import workbook_definition
from annotations.studies.presets import PAPER_PRESET, preset_read
from annotations.verdicts.answers import Answer
from annotations.verdicts.deciding import decide
from annotations.verdicts.events import EventReader
from bugstudy.analysis.codebook import Codebook
from bugstudy.wording import counted

RELABELLED, LEFT_OUT, EXTENDED, ADDED = ITEM_CHANGES = "relabelled", "left out", "given further labels", "added"
CHANGED_HERE, CHANGED_BEFORE_EXPORT = "This study has changed those labels", "Those labels were changed before export"


def label_changes(study: Study, codebook: Codebook, opening: str = CHANGED_HERE) -> str:
    """A sentence to follow the study's credit. Empty where it has none, or the labels stand as they were imported."""
    if not study.credit or not (import_ids := _credited_imports(study)):
        return ""
    events = Event.objects.filter(candidate__study=study)
    if not (credited := events.filter(source_import__in=import_ids)).exists():
        return ""
    # Only an item that has another event, or has left the study, can differ from what the credited imports decide.
    others = Q(id__in=events.exclude(source_import__in=import_ids).values("candidate_id")) | Q(is_selected=False)
    selected = dict(study.candidates.filter(others).values_list("id", "is_selected"))
    reader, counts = EventReader(study.id, selected), Counter[str | None]()
    for id, is_selected in selected.items():
        theirs = decide([each for each in reader.events[id] if each.source_import_id in import_ids], codebook)
        counts[_change(theirs.answer, reader.outcome(id).answer if is_selected else None, codebook)] += 1
    changes = [f"{counted(counts[change], 'item')} {change}" for change in ITEM_CHANGES if counts[change]]
    rated = Annotation.objects.filter(source_import__in=import_ids).values("verdict_id")
    given = Q(bug__verdict__in=credited.values("verdict_id")) | Q(bug__verdict__in=rated)
    labels = Label.objects.filter(given, code__isnull=False)
    changes += _code_changes(study, codebook, set(labels.values_list("code_id", flat=True).distinct()))
    return f"{opening}: {get_text_list(list(changes), 'and')}." if changes else ""


def credits_the_paper(study: Study) -> bool:
    return study.preset == PAPER_PRESET and _workbook()["credit"] in study.credit


def _credited_imports(study: Study) -> list[int]:
    """A credit speaks of all imported labels, but the paper's only of its workbook."""
    sizes = dict(study.imports.filter(undone_at=None).order_by("id").values_list("id", F("report__items")))
    if sizes and credits_the_paper(study):
        # A copy that was saved anew has another checksum, and one that was edited another size.
        return [min(sizes, key=lambda id: abs((sizes[id] or 0) - _workbook()["items"]))]
    return list(sizes)


def _change(theirs: Answer | None, ours: Answer | None, codebook: Codebook) -> str | None:
    if not (theirs and theirs.bugs):
        return ADDED if ours and ours.bugs else None
    if not (ours and ours.bugs):
        return LEFT_OUT
    if ours.agrees_with(theirs, codebook):
        return None
    return EXTENDED if ours.only(*theirs.keys).agrees_with(theirs, codebook) else RELABELLED


def _code_changes(study: Study, codebook: Codebook, used_ids: set[int]) -> Iterator[str]:
    merged, displaced = set(), set()
    for dimension in codebook.dimensions:
        for code_id in used_ids & dimension.by_id.keys():
            code, names = dimension.by_id[code_id], [dimension.key]
            if code.merged_into_id:
                merged.add(code_id)
            elif credits_the_paper(study):
                for above in dimension.path(code_id):
                    names.append(above.name)
                    if tuple(names) not in _paper_paths():
                        displaced.add(above.id)
                        break
    if merged:
        yield f"{counted(len(merged), 'code')} merged away"
    if displaced:
        yield f"{counted(len(displaced), 'code')} renamed, moved or new"


_workbook = cache(workbook_definition)


@cache
def _paper_paths() -> set[tuple[str, ...]]:
    """Each code of the paper, as its dimension's key and the names down to it."""

    def paths(above: tuple[str, ...], parent: dict[str, Any]) -> Iterator[tuple[str, ...]]:
        for code in parent.get("codes", []):
            yield (path := (*above, code["name"]))
            yield from paths(path, code)

    dimensions = preset_read("codebook.yaml")["dimensions"]
    return {path for dimension in dimensions for path in paths((dimension["key"],), dimension)}
