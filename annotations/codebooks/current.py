from collections import defaultdict
from dataclasses import fields

from annotations import models
from bugstudy.analysis.codebook import Code, Codebook, Dimension

CODE_FIELDS = [field.name for field in fields(Code)]
DIMENSION_FIELDS = [field.name for field in fields(Dimension) if field.name != "codes"]


def codebook_of(study: models.Study | int) -> Codebook:
    """The study's codebook as it stands, in two queries."""
    codes = defaultdict(list)
    for dimension_id, *values in models.Code.objects.filter(dimension__study=study).values_list(
        "dimension_id", *CODE_FIELDS
    ):
        codes[dimension_id].append(Code(*values))
    dimensions = models.Dimension.objects.filter(study=study).values(*DIMENSION_FIELDS)
    return Codebook(tuple(Dimension(**values, codes=tuple(codes[values["id"]])) for values in dimensions))
