"""Take a model's words out of a package's records, where they may quote private evidence."""

from collections.abc import Sequence

from django.db.models import Q

from annotations.access.leaving import WITHHELD
from annotations.models import RunExample
from annotations.models.predictions import WITHDRAWN
from bugstudy.database.bulk import IdList
from bugstudy.database.lazy_rows import Row
from findings.replication.records import Records

REPLY_SECTIONS = ("predictions", "model_exchanges")


class WithheldReplies:
    """The replies about these candidates, and all in the runs of these examples: any reply may quote an example."""

    def __init__(self, candidate_ids: set[int], examples: Sequence[RunExample]) -> None:
        self._candidate_ids = candidate_ids
        self._example_ids, self._run_ids = {each.id for each in examples}, {each.run_id for each in examples}

    @property
    def condition(self) -> Q:
        """Selects them among predictions or exchanges."""
        return Q(candidate__in=IdList(self._candidate_ids)) | Q(run__in=IdList(self._run_ids))

    def taken_from(self, records: Records) -> Records:
        mark = {"is_withheld": True}
        examples = [row | mark if row["id"] in self._example_ids else row for row in records["run_examples"]]
        replies = {name: records[name].changed(self._without_words) for name in REPLY_SECTIONS}
        return records | replies | {"run_examples": examples}

    def _without_words(self, row: Row) -> Row:
        if row["candidate_id"] not in self._candidate_ids and row["run_id"] not in self._run_ids:
            return row
        words = {name: WITHHELD for name in ("reason", "problem") if row.get(name) not in (None, "", WITHDRAWN)}
        return row | words | ({"is_withheld": True} if "cuts" in row else {})
