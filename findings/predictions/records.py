"""What of a model's record may leave the installation, in a replication package."""

import json
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from django.db.models import Q

from annotations.holdings.visibility import is_private
from annotations.models import ModelExchange, Prediction, Study
from annotations.models.predictions import ids_in_open_rounds
from bugstudy.database.batching import batches

PRIVATE = "[Withheld: the evidence is private.]"
EXCHANGES_A_FILE = 1000

_shared = Prediction.objects.outside_open_rounds()
# By section of the package.
OUTSIDE_OPEN_ROUNDS = {
    "predictions": Q(id__in=_shared),
    "confidences": Q(prediction__in=_shared),
    "model_exchanges": ~Q(candidate__in=ids_in_open_rounds()),
}


def private_ids(study: Study) -> set[int]:
    """The candidates whose evidence was private when it was sent, or is now. A reply may quote it."""
    sent = ModelExchange.objects.filter(run__study=study, is_private=True).values_list("candidate_id", flat=True)
    return {*sent, *study.candidates.filter(is_private("item__")).values_list("id", flat=True)}


def served_name(name: str) -> str:
    """A local server may name its model by a path, which holds a user's name."""
    path = PureWindowsPath(name)
    return path.name if path.root else name


def model_records_withhold(study: Study, records: dict[str, Any], pseudonyms: dict[str, str]) -> None:
    private = private_ids(study) if records["predictions"] else set()
    for row in records["predictions"]:
        row["reason"] = PRIVATE if row["reason"] and row["candidate_id"] in private else row["reason"]
    for row in records["model_exchanges"]:
        row["served_model"] = served_name(row["served_model"])
    for row in records["disputes"]:
        row["model"] = pseudonyms.get(row["model"].removesuffix(" (member)"), row["model"])


def exchange_files(study: Study, records: dict[str, Any], run_id: int) -> Iterator[str]:
    """A run's prompts and raw replies as JSON Lines. They are too large for study.json."""
    private = private_ids(study)
    for rows in batches((row for row in records["model_exchanges"] if row["run_id"] == run_id), EXCHANGES_A_FILE):
        found = ModelExchange.objects.filter(id__in=[row["id"] for row in rows]).values("id", "prompt", "reply")
        texts: dict[int, Any] = {each["id"]: each for each in found}
        withheld = {"prompt": PRIVATE, "reply": PRIVATE}
        lines = (row | (withheld if row["candidate_id"] in private else texts[row["id"]]) for row in rows)
        yield "".join(json.dumps(line, default=str, ensure_ascii=False) + "\n" for line in lines)
