"""A study's candidates with their fixes and measured values, whether or not they are decided. It holds no label."""

from collections.abc import Iterator

from annotations.evidence.fixes.naming import FIX_COLUMN, fixes_named, fixes_text
from annotations.evidence.measuring.values import Measurer, measured_dimensions
from annotations.evidence.own_text import OwnText, own_texts
from annotations.models import Study
from annotations.spreadsheets import layout
from annotations.spreadsheets.exports.rows import BATCH, Export
from annotations.spreadsheets.layout import Row
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList


def candidates_export(study: Study, *, with_text: bool) -> Export:
    measured = measured_dimensions(codebook_of(study, with_measured=True))
    columns = [*layout.ITEM_COLUMNS, FIX_COLUMN, *map(layout.measured_column, measured)]

    def rows() -> Iterator[Row]:
        selected = study.candidates.selected().order_by("id")
        for ids in batches(list(selected.values_list("id", flat=True)), BATCH):
            rows = selected.filter(id__in=IdList(ids)).select_related("item__repository", "project")
            batch = list(rows if with_text else rows.defer("item__body"))
            fixes, measurer = fixes_named(study.id, [each.item_id for each in batch]), Measurer(study.id, ids)
            own = own_texts(study.id, (each.item_id for each in batch), longest_body=None if with_text else 1)
            for candidate in batch:
                item, text = candidate.item, own.get(candidate.item_id, OwnText())
                row: Row = [item.link or item.url, item.kind, item.repository_name, item.number, item.commit or None]
                row += [
                    candidate.project.name,
                    text.title or item.title or None,
                    f"{item.landed_at:%Y-%m-%dT%H:%M:%SZ}" if item.landed_at else None,
                ]
                row.append(fixes_text(fixes[item.id]) or None)
                row += [layout.measured_cell(each, measurer(each).get(candidate.id)) for each in measured]
                yield [*row, text.body or item.body or None] if with_text else row

    numbers = [layout.measured_column(each) for each in measured if each.kind == "number"]
    return Export([*columns, "body"] if with_text else columns, {"Candidates": rows}, number_columns=numbers)
