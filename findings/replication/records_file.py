"""Write the records as `study.json`, a piece at a time."""

import json
from collections.abc import Iterator
from heapq import merge
from operator import itemgetter

from bugstudy.backups.archive import as_text
from bugstudy.database.batching import batches
from bugstudy.database.lazy_rows import LazyRows
from findings.replication.records import PREDICTED_VERDICTS, Records

_encode = json.JSONEncoder(default=as_text, ensure_ascii=False).encode


def records_json(records: Records) -> Iterator[str]:
    """The file has one list of verdicts, for people and models."""
    sections = dict(records)
    sections["verdicts"] = merge(sections["verdicts"], sections.pop(PREDICTED_VERDICTS), key=itemgetter("id"))
    for place, (name, value) in enumerate(sections.items()):
        yield f"{', ' if place else '{'}{_encode(name)}: "
        if isinstance(value, list | LazyRows | Iterator):
            yield "["
            size = value.rows_at_once if isinstance(value, LazyRows) else 2000
            for number, rows in enumerate(batches(value, size)):
                yield (", " if number else "") + _encode(rows)[1:-1]
                # Or two large rows would be in memory while the next is read.
                rows.clear()
            yield "]"
        else:
            yield _encode(value)
    yield "}\n"
