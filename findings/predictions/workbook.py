"""A blank is a missing label, except in the paper's workbook, which writes "none applies" as one."""

from collections.abc import Mapping
from dataclasses import replace

from annotations.models import Study
from annotations.spreadsheets.layout import workbook_definition
from annotations.studies.presets import PAPER_PRESET
from annotations.verdicts.answers import Answer
from bugstudy.analysis.codebook import Codebook


def blanks_filled(
    study: Study, decided: Mapping[int, Answer], codebook: Codebook
) -> tuple[dict[int, Answer], list[str]]:
    """The decisions by candidate id, with the workbook's blanks as it means them; and a sentence for each dimension."""
    filled, notes = dict(decided), list[str]()
    if study.preset != PAPER_PRESET or not study.credit:
        return filled, notes
    if (definition := workbook_definition())["credit"] not in study.credit:
        return filled, notes
    imports = study.imports.filter(undone_at=None, model_runs=None, report__items=definition["items"])
    record = imports.order_by("id").first()
    ids = set(study.candidates.filter(decision__source_import=record or 0).values_list("id", flat=True)) & filled.keys()
    for key in definition["blank_is_none"]:
        dimension = codebook.by_key.get(key)
        blank = [id for id in ids if any(key not in bug for bug in filled[id].bugs)]
        if dimension and dimension.none_name and blank:
            filled |= {id: replace(filled[id], bugs=tuple({key: ()} | bug for bug in filled[id].bugs)) for id in blank}
            notes.append(f'A blank {dimension.name} in the authors\' workbook counts as "{dimension.none_name}".')
    return filled, notes
