"""The records that estimates are made from, on their way into a package and out of one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db.models import Q

from annotations.models import Candidate, Code, Project, Round, Study
from annotations.models.predictions import ids_in_open_rounds
from annotations.rounds.draws import DrawRecord
from bugstudy.analysis.population import Population

# By section of the package.
OF_CLOSED_DRAWS = {"strata": Q(round=None) | Q(round__state=Round.State.CLOSED)}


def strata_resolve(study: Study, records: dict[str, Any]) -> None:
    """Give the draws as estimates read them. An open or void round, or an undone import, may have lowered chances.

    A package could not tell that: it holds no open round and, if it is anonymous, no hours.
    """
    parts, asking = DrawRecord(study).closed_parts(), {row["id"] for row in records["rounds"] if row["only_dimensions"]}
    rows = []
    for row in records["strata"]:
        if row["round_id"] in asking:
            rows.append(row)
        for part in parts.get(row["id"], ()):
            rows.append(row | {key: getattr(part, key) for key in ("member_ids", "drawn_ids", "known_ids", "chance")})
    records["strata"] = [row | {"id": id} for id, row in enumerate(rows, start=1)]


def sample_records_withhold(study: Study, records: dict[str, Any]) -> None:
    """What a model says of an item in an open round is for no rater."""
    blind = set(study.candidates.filter(id__in=ids_in_open_rounds()).values_list("id", flat=True))

    def withheld(snapshot: dict[str, Any]) -> dict[str, Any]:
        for predictor in snapshot["population"]["predictors"] if snapshot["population"] else ():
            for key in predictor.keys() & {"answered_ids", "withdrawn_ids"}:
                predictor[key] = [id for id in predictor[key] if id not in blind]
            for key in predictor.keys() & {"labels", "others"}:
                predictor[key] = [row for row in predictor[key] if row[0] not in blind]
        return snapshot

    records["snapshots"] = records["snapshots"].changed(withheld)


def sample_fields_renumber(name: str, fields: dict[str, Any], ids: Mapping[Any, Mapping[int, int]]) -> None:
    """`ids` has, for each model, the new ids by the package's."""
    if name == "strata":
        if not 0 <= fields["chance"] <= 1:
            raise ValueError("a stratum's chance is not from 0 to 1")
        for key in ("member_ids", "drawn_ids", "known_ids"):
            fields[key] = [ids[Candidate].get(id, -abs(id)) for id in fields[key]]
    elif name == "snapshots" and fields["population"]:
        population = Population.from_json(fields["population"]).renumbered(ids[Candidate], ids[Project], ids[Code])
        # As JSON, models' predictions can take 200 MB. So the old ones are let go before the new ones are made.
        predictors = population.predictors
        for old in fields["population"]["predictors"]:
            for key in old.keys() & {"labels", "others"}:
                old[key].clear()
        fields["population"] = replace(population, read_predictors=lambda: predictors).to_json()
