import itertools
import re

import pytest
from django.db import transaction
from django.test import Client

from annotations.codebooks.additions import dimension_add
from annotations.models import Annotation, Dispute, Import, Invitation
from annotations.predictions.probabilities import prediction_of
from annotations.predictions.storing import predictions_store
from annotations.teams.invitations import invitation_create
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.accounts.services import api_token_create
from bugstudy.jobs.models import Job
from findings.replication import writing
from tests.code_steps import save
from tests.routes.known import API

# Not empty, which some pages take for no form at all. The rule's page asks for the role only of a valid rule.
RULE_TO_APPLY = {"apply": "1", "kinds": "pull_request", "state": "landed", "date": "landed", "match": "anywhere"}
# What `<id>` means in each part of the API.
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


class Site:
    """A study with one of everything, and the addresses that each route has in it."""

    def __init__(self, team):
        self.team, study = team, team.study
        self.agreed, self.disputed, self.fresh = team.candidates(3)
        pairs = {self.agreed: [team.answer()] * 2, self.disputed: [team.answer(), team.answer("Others")]}
        self.closed = team.closed_round(pairs)
        invitation_create(member=team.lead, roles=["rater"])
        job = Job.objects.create(kind="fetch_items", title="Fetch", scope=study.job_scope, state="failed")
        self.run = study.model_runs.create(model="m", is_current=True)
        self.predict([self.agreed, self.disputed, self.fresh], team.answer(), "At first sight.")
        defined = {"action": "define", "code": team.code("root_cause", "Typo").id, "example": "A slip of the pen."}
        self.values = {
            "step_id": [save(team.lead, defined).step.id],
            "run_id": [self.run.id],
            "slug": [study.slug],
            "candidate_id": [self.disputed.id, self.agreed.id, self.fresh.id],
            "code_id": [team.code("root_cause", name).id for name in ("Typo", "Concurrency")],
            "dimension_id": [study.dimensions.first().id, dimension_add(study=study, name="Hunks", measure="hunks").id],
            "reason_id": [study.exclusion_reasons.first().id],
            "project_id": [study.projects.first().id],
            "member_id": [team.rater_b.id],
            "invitation_id": [Invitation.objects.get(study=study).id],
            "import_id": [Import.objects.create(study=study, filename="labels.csv").id],
            "job_id": [job.id],
            "claim_id": [study.claims.create(text="A claim.", checks=[]).id],
            "memo_id": [study.memos.create(member=team.lead, text="A memo.").id],
            "table_id": ["root_cause"],
            "action": ["retire", "merge", "split", "move"],
            "token_id": [1],
            "name": ["docs/README.md"],
            "token": ["unknown"],
            "secret": ["unknown"],
            "format": ["svg"],
        }

    def predict(self, candidates, answer, reason):
        """In place of what the model said of them before."""
        for rows in (self.run.predictions, self.run.exchanges):
            rows.filter(candidate__in=candidates).delete()
        predicted = prediction_of(
            answer,
            codebook_of(self.team.study),
            confidences={(0, "inclusion"): 0.9, (0, "root_cause"): 0.9},
            reason=reason,
        )
        predictions_store(self.run, {each.id: predicted for each in candidates}, codebook_of(self.team.study))
        for candidate in candidates:
            self.run.exchanges.create(candidate=candidate, prompt="Its evidence.", reply=reason)

    def addresses(self, route):
        choices = itertools.product(*(self.values_of(name, route) for name in re.findall(r"<(\w+)>", route)))
        return ["/" + re.sub(r"<\w+>", "{}", route).format(*choice) for choice in choices]

    def values_of(self, name, route):
        """What may stand for `<name>` in the route. Rows that tests add are looked up each time."""
        if name == "id":
            name = API_IDS[route.removeprefix(API).partition("/")[0]]
        match name:
            case "extension":
                return ["svg" if "figure" in route else "csv"]
            case "round_id":
                rows = self.team.study.rounds
            case "dispute_id":
                rows = Dispute.objects.filter(candidate__study=self.team.study).order_by("id")
            case "assignment_id":
                rows = self.team.rater_b.assignments.order_by("id")
            case "annotation_id":
                rows = Annotation.objects.order_by("id")
            case _:
                return self.values[name]
        return rows.values_list("id", flat=True)

    def visitor(self, user, token=None):
        """`visit(method, address)`, which leaves the study as it was. With a token, the visitor has nothing else."""
        client = self.team.client(user) if user and not token else Client()
        token = token or (user and api_token_create(user=user, name="t", can_write=True))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        cookies = {name: cookie.value for name, cookie in client.cookies.items()}

        def visit(method, address):
            client.cookies.clear()
            client.cookies.load(cookies)
            is_api = address.startswith("/api/")
            options = {"headers": headers}
            if method == "POST":
                takes_json = is_api or address.endswith("/remarks/")
                options |= {"content_type": "application/json", "data": {}} if takes_json else {"data": RULE_TO_APPLY}
            with transaction.atomic():
                response = client.post(address, **options) if method == "POST" else client.get(address, **options)
                response.whole = response.getvalue()
                transaction.set_rollback(True)
            return response

        return visit


@pytest.fixture
def site(team, github, settings, monkeypatch):
    settings.PAPER_URL = f"{github.url}/absent.xlsx"
    monkeypatch.setattr(writing, "has_figure", lambda table: False)
    return Site(team)
