"""Builds the study. This runs inside release 0.2.0, so that both releases are measured on the same rows.

The pull requests are real. Their patches, and every label and prediction, are synthetic.
"""

import csv
import random
from datetime import date
from pathlib import Path

from annotations.judgements.answers import Answer
from annotations.judgements.current_codebook import codebook_of
from annotations.suggestions.services import training_start
from django.db import transaction
from django.utils import timezone

from annotations.adjudication.services import decision_reopen, dispute_settle
from annotations.codebooks.additions import dimension_add
from annotations.codebooks.measured import components_proposed, measured_drafted, measured_save
from annotations.models import Dispute, ModelExchange, Study
from annotations.predictions.reading import Predicted
from annotations.predictions.storing import predictions_store
from annotations.rounds.plans import Plan
from annotations.rounds.services import round_finish, round_plan, round_start
from annotations.selection.services import selection_apply
from bugstudy.database.bulk import rows_insert
from bugstudy.jobs.runner import job_run
from findings.claims.files import claims_parse
from findings.claims.services import claims_add
from findings.snapshots.services import snapshot_take
from scrapers.items.repositories import repository_find
from scrapers.models import ChangedFile, Item
from tests.github_standin.history import HISTORY_NAMES, history_records
from tests.team import Team
from tests.worked_study import CLAIMS

FIRST_DAY = date(2020, 8, 19)
RATED, IN_THE_OPEN_ROUND = 300, 100
KEYS = ("root_cause", "symptom", "stage")
PATCH = "@@ -1 +1 @@\n-synthetic line\n+another synthetic line"


class Labeller:
    """Gives each item its true answer, or at times a slip. Some codes are far commoner than others."""

    def __init__(self, study, name, accuracy):
        self.codebook, self.chance, self.accuracy = codebook_of(study), random.Random(name), accuracy
        self.exclusion_id = study.exclusion_reasons.first().id
        self.codes = {
            key: [code.id for code in dimension.codes if dimension.can_be_chosen(code.id)]
            for key in KEYS
            for dimension in [self.codebook.by_key[key]]
        }

    def answer(self, candidate_id):
        truth = random.Random(candidate_id)
        if truth.random() < 0.15:
            return Answer(exclusion_id=self.exclusion_id)
        bug = {}
        for key, codes in self.codes.items():
            weights = [1 / rank for rank in range(1, len(codes) + 1)]
            true, slip = truth.choices(codes, weights), self.chance.choices(codes, weights)
            bug[key] = tuple(true if self.chance.random() < self.accuracy else slip)
        for dimension in self.codebook.labelled.dimensions:
            if (dimension.only_under_id,) in bug.values():
                bug[dimension.key] = (next(code.id for code in dimension.codes if dimension.can_be_chosen(code.id)),)
        return Answer((bug,))

    def prediction(self, candidate_id):
        answer = self.answer(candidate_id)
        keys = ["inclusion", *(KEYS if answer.bugs else ())]
        confidences = {(0, key): round(self.chance.uniform(0.4, 1), 2) for key in keys}
        return Predicted(answer, confidences, "A synthetic reason, about as long as the one that a model gives.")


def history_store(shared, copies):
    """Further copies of a pull request get higher numbers."""
    for name in HISTORY_NAMES:
        records = list(history_records(Path(shared), name))
        common = {"kind": "pull_request", "repository": repository_find(name), "state": "closed"}
        for copy in range(copies):
            items = Item.objects.bulk_create(
                Item(
                    **common,
                    **{key: record[key] for key in ("title", "body", "author", "landed_at")},
                    number=record["number"] + 100_000 * copy,
                    scraped_at=timezone.now(),
                    is_from_git=True,
                )
                for record in records
            )
            files = (
                (item.id, file["filename"], file["status"], file["additions"], file["deletions"])
                for item, record in zip(items, records, strict=True)
                for file in record["files"]
            )
            rows_insert(ChangedFile, ["item_id", "filename", "status", "additions", "deletions"], files, patch=PATCH)


def round_started(team, name, count):
    plan = Plan(rater_ids=(team.rater_a.id, team.rater_b.id), method="count", count=count, strata="project")
    return round_start(member=team.lead, round=round_plan(member=team.lead, name=name, plan=plan, seed=7))


def sample_rate(team, count):
    round = round_started(team, "Main", count)
    raters = {rater.id: Labeller(team.study, rater.name, 0.95) for rater in (team.rater_a, team.rater_b)}
    for task in round.assignments.select_related("rater", "candidate").order_by("id"):
        team.submit(round, task.rater, task.candidate, raters[task.rater_id].answer(task.candidate_id), seconds=90)
    round_finish(member=team.lead, round=round)
    truth = Labeller(team.study, "adjudicator", 1)
    for dispute in Dispute.objects.filter(closed_at=None).order_by("id"):
        dispute_settle(
            dispute=dispute, member=team.adjudicator, answer=truth.answer(dispute.candidate_id), reason="So."
        )


@transaction.atomic
def study_start(shared, times):
    """Everything that comes before the models."""
    team = Team("study")
    study = team.study
    team.lead.user.is_superuser = True
    team.lead.user.save()
    history_store(shared, times)
    study.projects.exclude(name="nGraph").update(since=FIRST_DAY, until=None)
    study.projects.filter(name="nGraph").update(since=date(2020, 4, 1), until=None)
    selection_apply(study=study)
    for name, measure in {"Hunks": "hunks", "Files": "files"}.items():
        dimension_add(study=study, name=name, measure=measure)
    components = {(name,): "\n".join(paths) for name, paths in components_proposed(study, "").items()}
    draft = measured_drafted("component", without="", codes=components, allows_many=True)
    measured_save(member=team.lead, dimension=None, draft=draft, name="Folder")
    sample_rate(team, RATED * times)
    claims_add(member=team.lead, claims=claims_parse(CLAIMS))


@transaction.atomic
def runs_add(labels_path):
    """Adds four runs like the one that was made, and writes the file of a sixth."""
    study = Study.objects.get(slug="study")
    first, ids = study.model_runs.get(), list(study.candidates.order_by("id").values_list("id", flat=True))
    copied = ["candidate_id", "prompt", "reply", "served_model", "prompt_tokens", "reply_tokens"]
    exchanges = list(first.exchanges.values_list(*copied))
    for number in range(2, 6):
        alike = {name: getattr(first, name) for name in ("settings", "instructions", "template", "schema")}
        run = study.model_runs.create(model=f"model-{number}", is_current=True, **alike)
        model = Labeller(study, run.model, 0.4 + number / 10)
        predictions_store(run, {id: model.prediction(id) for id in ids}, model.codebook)
        rows_insert(ModelExchange, copied, exchanges, run_id=run.id)
    model = Labeller(study, "model-6", 0.7)
    with Path(labels_path).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["url", *KEYS])
        for candidate in study.candidates.select_related("item__repository").order_by("id"):
            for bug in model.answer(candidate.id).bugs:
                paths = (model.codebook.by_key[key].path_name(bug[key][0]) for key in KEYS)
                writer.writerow([candidate.item.link, *paths])


def study_finish(times):
    """Leaves a trained classifier, a snapshot, a dispute and an open round."""
    study = Study.objects.get(slug="study")
    team = Team.__new__(Team)
    team.study = study
    team.lead, team.rater_a, team.rater_b = (study.members.get(name=name) for name in ("lead", "rater-a", "rater-b"))
    job_run(training_start(member=team.lead).id)
    snapshot_take(study=study, name="Draft", member=team.lead)
    decision_reopen(candidate=study.candidates.decided().order_by("id").first(), member=team.lead, reason="Look again.")
    round = round_started(team, "More", IN_THE_OPEN_ROUND * times)
    task = round.assignments.filter(rater=team.rater_b).order_by("id").first()
    team.submit(round, team.rater_b, task.candidate, Labeller(study, "rater-b", 1).answer(task.candidate_id))
