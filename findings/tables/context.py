"""What tables are made from, besides the bugs, codebook and projects. It is JSON, and a snapshot keeps all of it."""

from datetime import date
from typing import Any

from annotations.models import Study
from annotations.spreadsheets.credit import label_changes
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.population import Era

CANDIDATE_NOUNS = {"pull_request": "pull requests", "issue": "issues", "commit": "commits"}


def context_of(study: Study, codebook: Codebook) -> dict[str, Any]:
    return {
        "candidate_noun": candidate_noun(study.selection),
        "credit": study.credit,
        "label_changes": label_changes(study, codebook),
        "eras": study.eras,
        "selection": study.selection,
    }


def dataset_fields(context: dict[str, Any]) -> dict[str, Any]:
    """Turn a context into fields of `Dataset`."""
    return {
        "candidate_noun": context["candidate_noun"],
        "label_changes": context["label_changes"],
        "selection": context.get("selection"),
        "eras": tuple(Era(era["name"], date.fromisoformat(era["since"])) for era in context["eras"]),
    }


def candidate_noun(selection: dict[str, Any]) -> str:
    kinds = selection.get("kinds") or []
    return CANDIDATE_NOUNS.get(kinds[0], "candidates") if len(kinds) == 1 else "candidates"
