"""What a team has changed of the labels that it credits to others."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

import yaml
from django.db.models import F
from django.utils.text import get_text_list

from annotations.models import VERDICT, Decision, Label, Study
from annotations.spreadsheets.layout import workbook_definition
from annotations.studies.presets import PAPER_PRESET, preset_folder
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answers_read
from bugstudy.analysis.codebook import Codebook
from bugstudy.wording import counted

RELABELLED, LEFT_OUT, EXTENDED, ADDED = ITEM_CHANGES = "relabelled", "left out", "given further labels", "added"
CHANGED_HERE, CHANGED_BEFORE_EXPORT = "This study has changed those labels", "Those labels were changed before export"


def label_changes(study: Study, codebook: Codebook, opening: str = CHANGED_HERE) -> str:
    """A sentence to follow the study's credit. Empty where it has none, or the labels stand as they were imported."""
    if not study.credit or not (import_ids := _credited_imports(study)):
        return ""
    credited = Decision.objects.filter(source_import__in=import_ids, verdict__isnull=False)
    # By candidate id. Of several revisions the last stays.
    theirs = dict(credited.order_by("revision").values_list("candidate_id", "verdict_id"))
    if not theirs:
        return ""
    ours = dict(study.candidates.decided().values_list("id", VERDICT))
    revised = [id for id in theirs.keys() | ours.keys() if theirs.get(id) != ours.get(id)]
    answers = answers_read(side.get(id) for id in revised for side in (theirs, ours))
    counts = Counter(_change(answers.get(theirs.get(id, 0)), answers.get(ours.get(id, 0)), codebook) for id in revised)
    changes = [f"{counted(counts[change], 'item')} {change}" for change in ITEM_CHANGES if counts[change]]
    labels = Label.objects.filter(bug__verdict__in=credited.values("verdict_id"), code__isnull=False)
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
    asked = {key for bug in theirs.bugs for key in bug}
    same_questions = Answer(tuple({key: bug[key] for key in bug.keys() & asked} for bug in ours.bugs))
    return EXTENDED if same_questions.agrees_with(theirs, codebook) else RELABELLED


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

    dimensions = yaml.safe_load((preset_folder(PAPER_PRESET) / "codebook.yaml").read_bytes())["dimensions"]
    return {path for dimension in dimensions for path in paths((dimension["key"],), dimension)}
