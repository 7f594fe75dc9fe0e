"""Lists the requests to measure, from the routes that are served. This runs inside an installation."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annotations.access.viewer import Owner
from annotations.agents.tokens import agent_token_create
from annotations.models import Annotation, Dispute, Study
from bugstudy.analysis.tables import all_tables
from bugstudy.jobs.models import Job
from findings.tables.selectors import study_dataset
from tests.routes.known import API, NEEDS, NO_PAGE, STUDY, served_routes

USERS = {"rater": "rater-b", "rater to change": "rater-b", "adjudicator": "adjudicator"}
RULE = {"kinds": ["pull_request"], "state": "landed", "date": "landed", "match": "anywhere"}
MODEL = "model=model-2&dimension=root_cause"

# Every route is asked with no query, and sent an empty form. These are the further requests that make one do its work.
QUERIES = {
    STUDY + "items/": ["search=relay", "page=9"],
    STUDY + "agreement/detail/": ["dimension=root_cause"],
    STUDY + "agreement/models/detail/": [MODEL],
    STUDY + "agreement/models/items/": [MODEL + "&decided=none&predicted=none"],
    STUDY + "agreement/models/differences/": ["undecided"],
    STUDY + "findings/": ["snapshot=Draft"],
    STUDY + "findings/compare/": ["b-snapshot=Draft", "a-project=TVM&b-project=Glow"],
    STUDY + "findings/cross/": ["rows=root_cause&columns=symptom"],
    STUDY + "export/download/": [
        "content=decisions&format=xlsx&with_text=on",
        "content=annotations&format=csv",
        "content=predictions&format=csv",
    ],
    API + "agreement/": ["pooled=true"],
    API + "tables/": ["extended=true"],
    API + "export/": ["predictions=true"],
}
# The jobs that these start are run too, and counted.
BODIES: dict[str, list[dict[str, Any]]] = {
    STUDY + "collect/rule/": [RULE | {"apply": "1", "keywords": "fix, add"}],
    STUDY + "agreement/suggestions/train/": [{"train": "1"}],
    STUDY + "findings/snapshots/": [{"name": "Another"}],
    STUDY + "findings/estimates/draw/": [{"count": 100}],
    STUDY + "rounds/<round_id>/void/": [{"reason": "A slip."}],
    API + "rounds/<id>/close/": [{"allow_unfinished": True}],
    API + "selection/apply/": [{"dry_run": True}],
    API + "repeat/": [{"name": "Again", "projects": ["TVM"]}],
    API + "items/<id>/reopen/": [{"reason": "Look again."}],
}


def parameter_values(study: Study) -> dict[str, dict[str, Any]]:
    """For each parameter of a route, its values by what they are called in the results."""
    ids = {
        "slug": study.slug,
        "candidate_id": study.candidates.decided().order_by("id").last().id,
        "run_id": study.model_runs.order_by("id").first().id,
        "code_id": study.dimensions.get(key="root_cause").codes.get(name="Typo").id,
        "reason_id": study.exclusion_reasons.first().id,
        "project_id": study.projects.first().id,
        "member_id": study.members.get(name="rater-b").id,
        "import_id": study.imports.first().id,
        "job_id": Job.objects.order_by("id").first().id,
        "claim_id": study.claims.first().id,
        "dispute_id": Dispute.objects.order_by("id").last().id,
        "annotation_id": Annotation.objects.order_by("id").first().id,
        "assignment_id": Annotation.objects.order_by("id").first().assignment_id,
        "table_id": "root_cause",
        "name": "docs/README.md",
        "format": "svg",
    }
    # The study has none of these, so such a route is measured as far as its refusal.
    ids |= dict.fromkeys(["step_id", "invitation_id", "memo_id", "token_id", "token", "secret"], 1)
    return {name: {"": id} for name, id in ids.items()} | {
        "round_id": {round.state: round.id for round in study.rounds.all()},
        "dimension_id": {each.key: each.id for each in study.dimensions.filter(key__in=["root_cause", "folder"])},
        "action": {action: action for action in ("retire", "merge", "split", "move")},
    }


# What `<id>` is in the API, by the first part of the route.
API_IDS = {
    "items": "candidate_id",
    "rounds": "round_id",
    "model-runs": "run_id",
    "scrapes": "job_id",
    "tables": "table_id",
    "members": "member_id",
    "projects": "project_id",
    "packages": "job_id",
    "codebook": "step_id",
    "claims": "claim_id",
    "disputes": "dispute_id",
    "assignments": "assignment_id",
    "annotations": "annotation_id",
}


def addresses_of(route: str, values: dict[str, dict[str, Any]]) -> list[tuple[str, str]]:
    """Each address of the route, with a name that is the same for both sizes of study."""
    found = [(route.replace(STUDY, "…/"), "/" + route)]
    for parameter in re.findall(r"<(\w+)>", route):
        kind = API_IDS[route.removeprefix(API).partition("/")[0]] if parameter == "id" else parameter
        mark = f"<{parameter}>"
        found = [
            (name.replace(mark, called or mark), address.replace(mark, str(value)))
            for name, address in found
            for called, value in values[kind].items()
        ]
    return found


def _requests(study: Study, table_ids: list[str]) -> Iterator[dict[str, Any]]:
    values = parameter_values(study)
    agent_token = agent_token_create(
        user=study.members.get(name="lead").user, agent="Agent", study=study, sends_private=True
    )
    for route in served_routes():
        extensions = ("svg", "pdf") if "figure" in route else ("xlsx", "tex")
        own = {"extension": {each: each for each in extensions}}
        if route == STUDY + "findings/tables/<table_id>/":
            own["table_id"] = {id: id for id in table_ids}
        common = {"user": USERS.get(NEEDS[route], "lead"), "token": agent_token if NEEDS[route] == "agent" else ""}
        for name, address in addresses_of(route, values | own):
            for query in ["", *(f"?{query}" for query in QUERIES.get(route, []))]:
                request = {"name": f"GET {name}{query}", "method": "GET", "address": address + query}
                yield common | request | {"is_page": not NO_PAGE.search(route)}
            for body in [{}, *BODIES.get(route, [])] if "table_id" not in own else []:
                request = {"name": f"POST {name} {' '.join(body)}".strip(), "method": "POST", "address": address}
                yield common | request | {"body": body, "is_page": False}


def requests_write(path: str) -> None:
    """Also writes the ids of the study's tables, to tables.json in the same folder."""
    study = Study.objects.get(slug="study")
    table_ids = list(all_tables(study_dataset(Owner(study)), extended=True))
    Path(path).write_text(json.dumps(list(_requests(study, table_ids))))
    Path(path).with_name("tables.json").write_text(json.dumps(table_ids))
