"""Read many rows of whole numbers into arrays."""

from typing import Any

import numpy as np
from django.db.models import Aggregate, BigIntegerField, QuerySet, TextField
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

Column = NDArray[np.int64]


class _Joined(Aggregate):
    template = "string_agg((%(expressions)s)::bigint::text, ',')"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="group_concat(CAST(%(expressions)s AS INTEGER))")


def columns_read(rows: QuerySet[Any], *fields: Any) -> list[Column]:
    """Read an array for each field or expression, with 0 for NULL. The rows are in no particular order.

    The database sends each column as one text. That takes half the time of a Python object for each value.
    """
    wanted = {
        f"column_{n}": _Joined(Coalesce(each, 0, output_field=BigIntegerField())) for n, each in enumerate(fields)
    }
    return [np.fromstring(text or "", dtype=np.int64, sep=",") for text in rows.aggregate(**wanted).values()]
