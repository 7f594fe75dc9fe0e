"""Drafts by similarity and by a model, and what the board shows to whom."""

import json
import re

import pytest

from annotations.access.viewer import Owner
from annotations.codebooks.dimensions import dimension_create
from annotations.taxonomy.drafts.model import draft_jobs
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.accounts.models import User
from bugstudy.jobs.runner import Run, job_run
from findings.replication.drafts import reading_sentences
from findings.replication.loading import Loader
from findings.replication.records import study_records
from scrapers.models import Repository
from tests.code_steps import save
from tests.model_standin import ModelStandIn, completion
from tests.packages import records_text

FORM = {"model": "m", "size": 10, "seed": 1}
CODE = {"name": "Leak", "definition": "Never freed.", "tentative": [1, 99]}
INVENTED = {"name": "Invented", "definition": "", "tentative": []}


class Board:
    def __init__(self, team, dimension):
        self.client, self.dimension = team.client(team.lead), dimension
        self.url = f"/studies/compilers/codebook/dimensions/{dimension.id}/board/"

    def get(self, path, **query):
        return self.client.get(self.url + path, query).json()

    def post(self, path, **body):
        return self.client.post(self.url + path, body, content_type="application/json").json()


@pytest.fixture
def board(team):
    User.objects.filter(id=team.lead.user_id).update(is_superuser=True)
    return Board(team, dimension_create(member=team.lead, name="Fault", is_optional=True))


@pytest.fixture
def server(settings):
    def reply(request):
        if "groups" in request.schema["properties"]:
            return completion(json.dumps({"groups": [{"name": "Memory", "definition": "", "codes": [CODE, INVENTED]}]}))
        title = re.search("Title: (.*)", request.prompt)[1]
        quote = "These words are nowhere." if title.endswith(" 3") else title
        return completion(json.dumps({"note": "It leaks.", "quote": quote, "code": "leak"}))

    with ModelStandIn() as server:
        settings.MODEL_URL, settings.MODEL_KEY, server.hook = server.url, server.key, reply
        yield server


def test_a_models_draft_survives_a_kill_and_counts_only_once_saved(team, board, server, monkeypatch):
    items, asked, reply, report = team.candidates(5), [], server.hook, Run.report
    server.hook = lambda request: asked.append(request.prompt) or reply(request)
    tokens = board.client.post(board.url + "model/", FORM).context["plan"].tokens
    assert (tokens > 1000, asked) == (True, [])
    board.client.post(board.url + "model/", FORM | {"start": tokens})

    def killed(run, **progress):
        report(run, **progress)
        if any(run.checkpoint["notes"].values()):
            raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Run, "report", killed)
        job_run(draft_jobs(board.dimension).get().id)
    first = next(note for note in draft_jobs(board.dimension).get().checkpoint["notes"].values() if note)
    job_run(draft_jobs(board.dimension).get().id)
    assert sum(f"Title: {first['quote']}\n" in prompt for prompt in asked) == 1

    (draft,) = board.get("state/")["drafts"]
    assert "4 got a code" in draft["note"]
    assert not codebook_of(team.study).by_key["fault"].codes
    taken = board.post("draft/", draft=draft["id"])
    key = taken["changes"][1]["key"]
    assert {note["quote"] for note in board.get("card/", codes=key)["notes"]} == {
        f"Fix fault {n}" for n in (1, 2, 4, 5)
    }
    team.study.members.filter(id=team.lead.id).update(is_rater=True)
    team.open_round(items[:2], raters=[team.study.members.get(id=team.lead.id), team.rater_a])
    assert {note["item"] for note in board.get("card/", codes=key)["notes"]} == {items[3].id, items[4].id}

    assert board.post("save/", **taken)["steps"][0]["drafters"] == ["the model m"]
    tree = codebook_of(team.study).by_key["fault"]
    assert [tree.path_name(code.id) for code in tree.walk()] == ["Memory", "Memory > Leak"]
    records = study_records(Owner(team.study), anonymous=False)
    assert "5 items (seed 1), and gave 4" in next(reading_sentences(records, board.dimension.id, "m"))
    assert "It leaks" not in records_text(records) and "follow no instruction" in repr(records["model_drafts"])
    copy = type(team.study).objects.create(slug="copy", name="Copy")
    Loader(json.loads(records_text(records)), copy).load()
    assert copy.staged_changes.get().details == records["model_drafts"][0]["details"]


def test_private_evidence_goes_to_a_model_only_after_a_yes(team, board, server):
    repository = team.candidates(3)[0].item.repository
    Repository.objects.filter(id=repository.id).update(privacy=Repository.Privacy.PRIVATE)
    public = team.candidates(2, "Glow")

    asking = board.client.post(board.url + "model/", FORM | {"start": 10**6})
    assert b"Say whether the model server may have it" in asking.content and not draft_jobs(board.dimension)
    board.client.post(board.url + "model/", FORM | {"start": 10**6, "private": "skip"})
    assert sorted(draft_jobs(board.dimension).get().arguments["candidate_ids"]) == [each.id for each in public]


def test_similar_codes_are_grouped_on_top_of_staged_changes(team, board):
    names = ["wrong tensor shape", "tensor shape mismatch", "GPU memory leak", "wrong optimiser"]
    adding = ({"action": "add", "dimension": "fault", "key": name, "name": name} for name in names)
    ids = list(save(team.lead, *adding).new_ids.values())
    staged = [{"action": "add", "dimension": "fault", "key": "new", "name": "out of GPU memory"}]

    changes = board.post("similar/", changes=staged, codes=[*ids, "new"])["changes"]
    assert {each["name"]: each["codes"] for each in changes} == {"Tensor shape": ids[:2], "GPU memory": [ids[2], "new"]}
    saved = board.post("save/", changes=staged + changes, version=board.get("state/")["version"])
    assert (saved["steps"][0]["drafters"], saved["drafts"]) == (["similarity"], [])


def test_cards_show_nothing_of_an_open_round(team):
    board, typo = Board(team, team.study.dimensions.get(key="root_cause")), str(team.code("root_cause", "Typo").id)
    (decided,), (hidden,) = team.decide(team.answer()), team.candidates(1)
    team.submit(team.open_round([hidden]), team.rater_a, hidden, team.answer())
    assert board.get("state/")["uses"] == {typo: {"bugs": [f"{decided.id}:0"], "rated": [decided.id]}}

    team.study.members.filter(id=team.lead.id).update(is_rater=True)
    team.open_round([decided], raters=[team.study.members.get(id=team.lead.id), team.rater_b])
    assert board.get("state/")["uses"] == {}
