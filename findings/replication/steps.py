"""The codebook's log in a package: what is taken out of it, and the checks of one that is read in."""

import re
from typing import Any

from annotations.codebooks.dimensions import FIELD_NAMES
from annotations.models import DraftSource, Study
from annotations.predictions.reading import served_name

IMPORTED_FILE = re.compile(r"^(The import of|Undoing the import of) .* (?=added to |retired what )", re.S)
ANOTHER_LOOK = "Sent bugs to the adjudicators for another look."
DRAFT_RECORD = {
    **dict.fromkeys(("served_model", "note_prompt", "tree_prompt"), str),
    **dict.fromkeys(("seed", "items", "coded", "unusable", "prompt_tokens", "reply_tokens"), int),
}
SETTINGS = {"dimension": set(FIELD_NAMES), "reason": {"is_retired"}, "question": {"inclusion_question"}}


def log_withhold(study: Study, records: dict[str, Any], *, anonymous: bool) -> None:
    """A file or a script may be named after a member. An anonymous package also has no notes or reasons.

    An agent with a token keeps its name, as it does in its runs.
    """
    agents: dict[str, str] = {}
    named = set(study.staged_changes.filter(details__has_key="agent").values_list("drafted_by", flat=True))
    for line in records["codebook_changes"]:
        if line["action"] == "import":
            line["summary"] = IMPORTED_FILE.sub(r"\1 a file ", line["summary"])
        elif line["action"] == "review" and anonymous:
            line["summary"] = ANOTHER_LOOK
        if line["draft_source"] == DraftSource.AGENT and line["drafted_by"] not in named:
            line["drafted_by"] = agents.setdefault(line["drafted_by"], f"Agent {len(agents) + 1}")
        else:
            line["drafted_by"] = served_name(line["drafted_by"])
    for draft in records["model_drafts"]:
        # Its notes quote the evidence.
        record = draft["details"]["record"] | {"served_model": served_name(draft["details"]["record"]["served_model"])}
        draft.update(drafted_by=served_name(draft["drafted_by"]), details={"record": record})
    for step in records["codebook_steps"] if anonymous else ():
        step["note"] = ""


def steps_check(records: dict[str, Any]) -> None:
    """Whatever would fail later, when an item is decided or a step is undone, must fail now."""
    logged = {line["step_id"] for line in records["codebook_changes"]}
    for step in records["codebook_steps"]:
        if step["id"] not in logged or (step["undoes_id"] or -(2**63)) >= step["id"]:
            raise ValueError("a step of the codebook is not whole")
        for kind, name, field, old, new in step["settings"]:
            wanted = bool if field.startswith(("is_", "allows_")) else str
            if field not in SETTINGS[kind] or not (isinstance(name, str) and type(old) is type(new) is wanted):
                raise ValueError("a step of the codebook has an unknown setting")
    for draft in records["model_drafts"]:
        record = draft["details"]["record"]
        is_whole = {name: type(value) for name, value in dict(record).items()} == DRAFT_RECORD
        if not (is_whole and draft["source"] == DraftSource.MODEL and draft["closed_at"]) or len(draft["details"]) > 1:
            raise ValueError("a model's draft is not whole")
    keys = {row["id"]: row["key"] for row in records["dimensions"]}
    code_keys = {row["id"]: keys[row["dimension_id"]] for row in records["codes"]}
    sides = {(row["step_id"], row["code_id"], row["is_after"]) for row in records["code_versions"]}
    for row in records["code_versions"]:
        linked = {code_keys[row[name]] for name in ("code_id", "parent_id", "merged_into_id") if row[name]}
        if len(linked) != 1 or (row["step_id"], row["code_id"], not row["is_after"]) not in sides:
            raise ValueError("a step of the codebook is not whole")
    events = {row["id"]: row for row in records["events"]}
    moved_ids = {events[move["event_id"]]["verdict_id"] for move in records["bug_moves"]}
    verdicts = {row["id"]: row for row in records["verdicts"] if row["id"] in moved_ids} if moved_ids else {}
    for move in records["bug_moves"]:
        event = events[move["event_id"]]
        is_of_its_codes = event["dimensions"] == [code_keys[move["from_code_id"]]] == [code_keys[move["to_code_id"]]]
        if not is_of_its_codes or move["position"] >= len(verdicts[event["verdict_id"]]["bugs"]):
            raise ValueError("a moved bug does not fit its item")
