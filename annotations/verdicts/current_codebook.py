from collections import defaultdict
from dataclasses import fields

from django.db import connection

from annotations import models
from bugstudy.analysis.codebook import Code, Codebook, Dimension
from bugstudy.database.transactions import read_once

CODE_FIELDS = [field.name for field in fields(Code)]
DIMENSION_FIELDS = [field.name for field in fields(Dimension) if field.name != "codes"]

# Written out, because every submission waits for them, and the ORM takes ten times longer to build than they to run.
WANTED = "FROM annotations_dimension WHERE study_id = %s AND (measure = '' OR %s)"
CODES = f"""
    SELECT dimension_id, {", ".join(CODE_FIELDS)} FROM annotations_code
    WHERE dimension_id IN (SELECT id {WANTED}) ORDER BY position IS NULL, position, id
"""
DIMENSIONS = f"""SELECT {", ".join(f'"{name}"' for name in DIMENSION_FIELDS)} {WANTED} ORDER BY id"""


def codebook_of(study: models.Study | int, *, with_measured: bool = False) -> Codebook:
    """The study's codebook as it stands, in two queries. Whatever deals in labels needs no measured dimension."""
    return _codebook_read(study if isinstance(study, int) else study.id, with_measured)


@read_once
def _codebook_read(study_id: int, with_measured: bool) -> Codebook:
    codes = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(CODES, [study_id, with_measured])
        for dimension_id, *values in cursor:
            codes[dimension_id].append(Code(*values))
        cursor.execute(DIMENSIONS, [study_id, with_measured])
        dimensions = [dict(zip(DIMENSION_FIELDS, row, strict=True)) for row in cursor]
    return Codebook(tuple(Dimension(**values, codes=tuple(codes[values["id"]])) for values in dimensions))


def codes_under(codebook: Codebook, code_id: int) -> list[int]:
    """Every code whose labels count under this one: itself, those below it, and those merged into them."""
    dimension = codebook.dimension_of(code_id)
    wanted = dimension.resolve(code_id)
    return [code.id for code in dimension.codes if wanted in dimension.path(code.id)]
