"""A model screens the draw, and raters check a model's answers."""

import io
import re

import pytest

from annotations.access.viewer import Owner
from annotations.models import Prediction, Round
from annotations.predictions.probabilities import prediction_of
from annotations.predictions.reading import Predicted
from annotations.predictions.storing import predictions_erase, predictions_store
from annotations.rounds.plans import Plan
from annotations.rounds.remedies import round_void
from annotations.rounds.sampling import shuffled
from annotations.rounds.services import round_finish, round_plan, round_start
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.accounts.services import api_token_create
from bugstudy.analysis.survey.screen import EXCLUDED, INCLUDED, UNANSWERED, screen_split
from bugstudy.errors import Forbidden, Refusal
from findings.agreement.selectors import agreement_notices, agreement_rows
from findings.estimates.planning import sample_draw
from findings.predictions.selectors import Evaluation
from findings.replication.job import package_guard
from findings.replication.reading import package_import
from findings.replication.writing import package_bytes, study_methods
from findings.tables.selectors import study_dataset, study_tables
from tests.screening import Screening

MODEL = "/home/someone/model.gguf"
ROOT = "/studies/compilers/"


class Screened:
    """Of 200 items, the model includes 40 with a typo, excludes 150 and has no answer for 10.

    People find a bug of concurrency in every tenth of those that it excludes.
    """

    def __init__(self, team):
        self.team, self.study = team, team.study
        ids = [each.id for each in team.candidates(200)]
        self.included, self.excluded = set(ids[:40]), set(ids[40:190])
        no_bug = team.not_a_bug()
        self.truth = dict.fromkeys(ids, no_bug) | dict.fromkeys(ids[40:190:10], team.answer("Concurrency"))
        self.truth |= dict.fromkeys(self.included, team.answer("Typo"))
        self.run = self.study.model_runs.create(model=MODEL, is_current=True)
        said = {id: Predicted(self.truth[id] if id in self.included else no_bug) for id in ids[:190]}
        predictions_store(self.run, said, codebook_of(self.study))

    def open(self, name="First", raters=1, shown=None, **plan):
        rater_ids = (self.team.rater_a.id, self.team.rater_b.id)[:raters]
        plan = Plan(rater_ids, **{"method": "count", "count": 40, "screen_model": MODEL} | plan, raters_per_item=raters)
        planned = round_plan(member=self.team.lead, name=name, plan=plan, seed=1, shown_run_id=shown)
        return round_start(member=self.team.lead, round=planned)

    def rate(self, round):
        for task in round.assignments.select_related("rater", "candidate"):
            self.team.submit(round, task.rater, task.candidate, self.truth[task.candidate_id])
        round_finish(member=self.team.lead, round=round)
        return set(round.assignments.values_list("candidate_id", flat=True))


@pytest.fixture
def screened(team):
    return Screened(team)


def typo_share(study):
    table = study_tables(study)["root_cause-estimate"]
    return table.cell("Typo", "People alone" if "People alone" in table.columns else "Share")


def test_it_finds_three_times_the_bugs_and_its_intervals_hold_the_truth():
    found = Screening(items=2000).outcomes(25, seed=1)
    assert found["bugs found"] >= 3 * 300 * 0.03
    assert min(value for name, value in found.items() if name.startswith("covers")) >= 0.92


def test_every_part_gets_a_sample_and_what_one_cannot_hold_goes_to_the_others():
    assert screen_split(100, {INCLUDED: 500, EXCLUDED: 4000}, 0.7) == {INCLUDED: 70, EXCLUDED: 30, UNANSWERED: 0}
    assert screen_split(100, {INCLUDED: 20, EXCLUDED: 4000, UNANSWERED: 8}, 0.7) == {
        INCLUDED: 20,
        EXCLUDED: 75,
        UNANSWERED: 5,
    }


def test_the_weights_outlast_the_run_a_voided_round_and_a_package(screened, team):
    drawn = screened.rate(screened.open(included_percent=60))
    from_included, from_excluded = drawn & screened.included, drawn & screened.excluded
    assert (len(from_included), len(from_excluded), len(drawn)) == (21, 14, 40)
    missed = sum(bool(screened.truth[id].bugs) for id in from_excluded)
    by_hand = pytest.approx(100 * 40 / (40 + 150 * missed / 14))
    assert missed and typo_share(team.study) == by_hand
    assert "A model screened the draw" in " ".join(study_tables(team.study)["root_cause"].notes)
    assert "Its agreement is that on the drawn items" in " ".join(agreement_notices(team.study))
    (inclusion,) = (row for row in Evaluation(Owner(team.study)).rows() if row["dimension"] == "inclusion")
    assert inclusion["accuracy"] == pytest.approx(1 - 150 * missed / 14 / 190)
    methods = " ".join(study_methods(Owner(team.study)))
    assert "The model model.gguf screened them" in methods and "14 of the 150 that it excluded" in methods

    # The planner's next round is screened too.
    later = sample_draw(member=team.lead, count=16)
    assert [part["pool"] for part in later.sampling["drawn"]["screen"]] == [19, 136, 5]
    screened.rate(later)
    assert typo_share(team.study) != by_hand
    round_void(member=team.lead, round=later, reason="The wrong instructions.")
    predictions_erase(Prediction.objects.filter(run__study=team.study))
    team.study.model_runs.all().delete()
    assert typo_share(team.study) == by_hand

    copy = package_import(file=io.BytesIO(package_bytes(viewer=Owner(team.study))), lead=team.lead.user)
    assert copy.differences == [] and typo_share(copy.study) == by_hand
    assert copy.study.rounds.get(name="First").sampling["screen_model"] == "model.gguf"


def test_a_rater_cannot_tell_what_the_model_said_of_an_item(screened, team):
    round = screened.open()
    queue = list(round.assignments.order_by("position").values_list("candidate_id", "candidate__item__number"))
    assert sorted(is_in := [id in screened.included for id, _ in queue]) not in (is_in, is_in[::-1])
    page = team.client(team.rater_a).get(f"{ROOT}rounds/{round.id}/").text
    assert "screened them" in page and "that it excluded" not in page
    # By the seed alone, the items drawn from the larger part would be the first in its order.
    numbers = team.study.candidates.filter(id__in=screened.excluded).values_list("item__number", flat=True)
    repository = team.study.candidates.first().item.repository.name.lower()
    drawn = {f"{repository}#{number}" for id, number in queue if id in screened.excluded}
    assert drawn != set(shuffled((f"{repository}#{number}" for number in numbers), 1, "sample")[: len(drawn)])

    screened.rate(round)
    screened.open("Second", count=10)
    for reading in (lambda: package_guard(team.rater_a), lambda: study_dataset(team.rater_a, since=round.opened_at)):
        with pytest.raises(Forbidden, match="which items a model included"):
            reading()


def test_a_lead_plans_it_on_the_page_and_through_the_api(screened, team):
    client = team.client(team.lead)
    given = {"name": "Page", "source": "new", "method": "count", "count": 60, "raters_per_item": 2}
    page = client.post(f"{ROOT}rounds/new/", given | {"screen_model": MODEL, "shown_run_id": ""}, follow=True).text
    assert re.search(r"Model excluded</th>\D*150<", page) and "screened by model.gguf" in page

    headers = {"Authorization": f"Bearer {api_token_create(user=team.lead.user, name='Test', can_write=True)}"}

    def plan(**keys):
        data = {"name": "Api", "method": "count", "count": 60} | keys
        return client.post(f"/api/v1{ROOT}rounds/", data, content_type="application/json", headers=headers)

    assert "Choose one of" in plan(screen_model="other").text
    assert "needs a model as the screen" in plan(included_percent=70).text
    assert "in this study" in plan(shown_run_id=screened.run.id + 1).text
    planned = plan(screen_model=MODEL, shown_run_id=screened.run.id).json()
    assert planned["shows_suggestions"] and planned["shown_run_id"] == screened.run.id

    predictions_erase(Prediction.objects.filter(run__study=team.study))
    with pytest.raises(Refusal, match="answered for none"):
        round_start(member=team.lead, round=Round.objects.get(id=planned["id"]))


def test_a_round_that_shows_a_run_stays_out_of_the_kappa_and_that_models_accuracy(screened, team):
    plain = screened.rate(screened.open(raters=2, count=35, screen_model=""))
    rival = team.study.model_runs.create(model="rival", is_current=True)
    predictions_store(rival, {id: Predicted(each) for id, each in screened.truth.items()}, codebook_of(team.study))
    round = screened.open("Checking", raters=2, count=20, shown=screened.run.id)

    task = round.assignments.filter(candidate__in=screened.included).first()
    screened.run.predictions.filter(candidate=task.candidate).delete()
    codes = {team.code("root_cause", "Typo").id: 0.7, team.code("root_cause", "Concurrency").id: 0.2}
    said = prediction_of(team.answer(), codebook_of(team.study), codes={(0, "root_cause"): codes}, reason="<b>Why</b>")
    predictions_store(screened.run, {task.candidate_id: said}, codebook_of(team.study))
    text = team.client(task.rater).get(f"{ROOT}items/{task.candidate_id}/suggestions/").text
    assert "Typo (0.70)" in text and "Concurrency (0.20)" in text and "&lt;b&gt;Why" in text
    assert "rival" not in text and "someone" not in text
    checked = screened.rate(round)

    sizes = {row["round"]: row["n"] for row in agreement_rows(Owner(team.study)) if row["dimension"] == "inclusion"}
    assert sizes == {"all": 35, "First": 35, "Checking": 20}
    rows = {row["model"]: row for row in Evaluation(Owner(team.study)).rows() if row["dimension"] == "inclusion"}
    assert (rows[MODEL]["seen"], rows["rival"]["seen"], rows["rival"]["n"]) == (20, 0, len(plain | checked))
    # What is left is a simple random sample, whatever chances the other round gave.
    answered = plain & (screened.included | screened.excluded)
    missed = sum(bool(screened.truth[id].bugs) for id in answered - screened.included)
    assert missed and rows[MODEL]["accuracy"] == pytest.approx(1 - missed / len(answered))
    assert [each.name for each in study_dataset(Owner(team.study)).population.predictors] == ["rival"]

    copy = package_import(file=io.BytesIO(package_bytes(viewer=Owner(team.study))), lead=team.lead.user)
    assert copy.differences == [] and copy.study.rounds.get(name="Checking").shown_run.model == "model.gguf"
    methods = " ".join(study_methods(Owner(copy.study)))
    assert "could see the answers of model.gguf" in methods and "for 20 drawn items" in methods
    assert "a model's answer for 1 of the decided items" in methods
