"""What of a model's record may leave the installation, in a replication package."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from django.db.models import Q

from annotations.access.leaving import WITHHELD
from annotations.models import LabelView, Prediction, Study
from annotations.models.predictions import ids_in_open_rounds
from annotations.predictions.reading import served_name
from bugstudy.database.batching import batches
from bugstudy.database.bulk import IdList
from bugstudy.database.lazy_rows import LazyRows

EXCHANGES_A_FILE = 1000

# A member's predictions are made again from their ratings.
_shared = Prediction.objects.outside_open_rounds().filter(run__member=None)
# By section of the package.
OUTSIDE_OPEN_ROUNDS = {
    "model_runs": Q(member=None),
    "predictions": Q(id__in=_shared),
    # Where an open round shows a model's answers, its entries would tell who rates what.
    "prediction_views": Q(extent=LabelView.Extent.AGENT)
    | (Q(extent=LabelView.Extent.PREDICTION) & ~Q(candidate__in=ids_in_open_rounds())),
    "probabilities": Q(prediction__in=_shared),
    "model_exchanges": ~Q(candidate__in=ids_in_open_rounds()),
}


def public_names(study: Study, pseudonyms: Mapping[str, str]) -> dict[str, str]:
    """By each model's name in the study. A member marked as a model has a pseudonym, like any other."""
    of_runs: dict[str, str] = {}
    for model in dict.fromkeys(study.model_runs.filter(member=None).values_list("model", flat=True)):
        name = served_name(model)
        while name in of_runs.values():
            name += " (another)"
        of_runs[model] = name
    return {f"{name} (member)": each for name, each in pseudonyms.items()} | dict(pseudonyms) | of_runs


def model_records_withhold(study: Study, records: dict[str, Any], pseudonyms: Mapping[str, str]) -> None:
    names = public_names(study, pseudonyms)
    public = cache(served_name)
    for section in ("model_runs", "events", "disputes", "prediction_views"):
        for row in records.get(section, ()):
            row["model"] = names.get(row["model"], public(row["model"]))
    run_ids = {row["id"] for row in records["model_runs"]}
    for row in records["rounds"]:
        row["shown_run_id"] = row["shown_run_id"] if row["shown_run_id"] in run_ids else None
        for holder, key in ((row, "shown_model"), (row["sampling"], "screen_model")):
            if name := holder.get(key):
                holder[key] = names.get(name, served_name(name))


def prompt_records_withhold(records: dict[str, Any]) -> None:
    """Take out the ids of other studies' items among the examples, and any path from the names that servers gave."""
    own_ids, public = {row["id"] for row in records["candidates"]}, cache(served_name)
    for row in records["run_examples"]:
        row["candidate_id"] = row["candidate_id"] if row["candidate_id"] in own_ids else None
    records["model_exchanges"] = records["model_exchanges"].changed(
        lambda row: row | {"served_model": public(row["served_model"])}
    )


def exchange_files(records: dict[str, Any], run_id: int, cleared: Callable[[Any], Any]) -> Iterator[Iterator[str]]:
    """A run's prompts and raw replies as files of JSON Lines. They are too large for study.json.

    Each file is read when its lines are asked for. Exchanges that the records mark as withheld have no text.
    `cleared` takes out members' names. It runs before escaping, which would join a name to the "n" of a line break.
    """
    exchanges = records["model_exchanges"]
    for ids in batches(sorted(exchanges.where(run=run_id).stored("id")), EXCHANGES_A_FILE):
        yield _exchange_lines(exchanges.where(id__in=IdList(ids)), cleared)


def _exchange_lines(exchanges: LazyRows, cleared: Callable[[Any], Any]) -> Iterator[str]:
    texts = {each["id"]: each for each in exchanges.query.values("id", "prompt", "reply")}
    withheld, encode = {"prompt": WITHHELD, "reply": WITHHELD}, json.JSONEncoder(default=str).encode
    lines = (row | (withheld if row.get("is_withheld") else texts[row["id"]]) for row in exchanges)
    yield "".join(encode(cleared(line)) + "\n" for line in lines)
