"""Steps beside other work: two leads, later labels, open rounds, drafts, imports and packages."""

import pytest

from annotations.access.viewer import Owner
from annotations.adjudication.services import decision_reopen, dispute_settle
from annotations.codebooks.files import codebook_dump
from annotations.codebooks.proposals import code_propose
from annotations.models import Dispute
from annotations.predictions.reading import Predicted
from annotations.predictions.storing import predictions_store
from annotations.rounds.closing import round_close
from annotations.rounds.remedies import round_void
from annotations.taxonomy.board.payloads import checked
from annotations.taxonomy.files import file_apply
from annotations.taxonomy.planning import changes_plan, codebook_version
from annotations.taxonomy.previews import changes_preview
from annotations.taxonomy.staging import staged_of, staged_put, staged_save
from annotations.taxonomy.steps import plan_save
from annotations.taxonomy.undoing import step_undo
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answer_read
from bugstudy.errors import Conflict, Forbidden, Refusal
from findings.agreement.selectors import agreement_rows
from findings.replication.loading import Loader
from findings.replication.records import study_records
from tests.api.conftest import Caller
from tests.code_steps import save
from tests.packages import records_text

LOG = "/studies/compilers/codebook/log/"


def cause(team, name):
    return team.code("root_cause", name).id


def rename(team, old, new):
    return {"action": "rename", "code": cause(team, old), "name": new}


def merge(team, name, into):
    return {"action": "merge", "codes": [cause(team, name)], "into": cause(team, into)}


def move_bug(team, item, old, new, bug=0, key="root_cause"):
    new = new if new == "new" else team.code(key, new).id
    return {"action": "move_bug", "item": item.id, "bug": bug, "from": team.code(key, old).id, "to": new}


def add(name, **fields):
    return {"action": "add", "dimension": "root_cause", "key": "new", "name": name, **fields}


def undo(team, saved):
    return step_undo(viewer=team.lead, step=saved.step, via="page")


def decided(item, key="root_cause"):
    item.refresh_from_db()
    tree, answer = codebook_of(item.study_id).by_key[key], answer_read(item.decision.verdict_id)
    return [tree.path_name(code_id) for bug in answer.bugs for code_id in bug.get(key, ())] if answer else None


def test_a_set_is_saved_whole_or_not_at_all_and_may_swap_names(team):
    typo, before = cause(team, "Typo"), codebook_dump(team.study)
    changes = [
        add("Slips", codes=[typo]),
        rename(team, "Concurrency", "Others"),
        {"action": "retire", "codes": ["lost"]},
    ]
    assert [problem.place for problem in changes_preview(team.lead, changes).problems] == [1, 2]
    with pytest.raises(Refusal, match=r"Change 2: Root cause already has a code named .* Change 3: No earlier change"):
        save(team.lead, *changes)
    assert (codebook_dump(team.study), team.study.codebook_steps.count()) == (before, 0)
    save(team.lead, rename(team, "Typo", "Others"), rename(team, "Others", "Typo"))
    assert (cause(team, "Others"), team.study.codebook_steps.count()) == (typo, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"action": "add"}, "must be a list"),
        ([{"action": "_codes"}], "is one of"),
        ([{"action": "rename", "code": 1}], 'needs "name"'),
        ([{"action": "rename", "code": True, "name": "A"}], '"code" must be'),
        ([{"action": "retire", "codes": [1], "why": ""}], "unknown key 'why'"),
        ([add("A\0")], "cannot be stored"),
        ([add("A", paths="src/")], "only in a measured dimension"),
        ([add("A")] * 10_001, "10,000 changes"),
    ],
)
def test_a_set_of_the_wrong_shape_is_refused(team, changes, message):
    script = Caller(team.lead)
    assert message in script.refusal(script.post("codebook/steps/", {"changes": changes}), 400)


def test_two_leads_conflict_only_over_one_code_and_lose_no_staged_work(team):
    other, dimension = team.member("other-lead", is_lead=True), team.study.dimensions.get(key="root_cause")
    mine = {"member": team.lead, "dimension": dimension, "version": codebook_version(team.study)}
    changes = [rename(team, "Typo", "Slip"), rename(team, "Others", "The rest")]
    staged_put(**mine, changes=changes, revision=0)
    with pytest.raises(Conflict, match="another window"):
        staged_put(**mine, changes=changes[:1], revision=0)
    save(other, rename(team, "Typo", "Misprint"), rename(team, "Concurrency", "Races"))

    with pytest.raises(Conflict, match=r"^Change 1: other-lead has changed Misprint meanwhile[^:]*$"):
        staged_save(**mine, changes=changes)
    assert (staged_of(team.lead, dimension).changes, staged_of(other, dimension).changes) == (changes, [])

    staged_put(**mine, changes=changes[1:], revision=1)
    staged_save(**mine, changes=changes[1:])
    assert all(cause(team, name) for name in ("Misprint", "Races", "The rest"))
    assert staged_of(team.lead, dimension).changes == []


def test_a_plan_is_made_again_if_a_label_came_while_it_was_made(team):
    changes, plans = [{"action": "remove", "codes": [cause(team, "Typo")]}], []

    def make_plan():
        plans.append(plan := changes_plan(team.lead, changes))
        plan.require_sound(is_numbered=False)
        team.decide(team.answer("Typo"))
        return plan

    with pytest.raises(Refusal, match="Typo is in use"):
        plan_save(viewer=team.lead, make_plan=make_plan, via="api")
    assert len(plans) == 2


def test_a_moved_bug_is_a_decision_that_leaves_ratings_and_kappa_alone(team):
    two = Answer((team.bug("Typo"), team.bug("Typo", "Hang")))
    item, _ = team.decide(two, team.answer("Others"))
    kappas = agreement_rows(Owner(team.study))

    first = save(team.lead, add("Slip"), move_bug(team, item, "Typo", "new", bug=1))
    assert (decided(item), agreement_rows(Owner(team.study))) == (["Typo", "Slip"], kappas)
    origins = Caller(team.viewer).rows("decisions/", item=item.id)[0]["label_origins"]
    assert [bug["root_cause"] for bug in origins] == ["agreement", "move"]
    assert "moved by a lead" in team.client(team.viewer).get(f"/studies/compilers/items/{item.id}/").text
    with pytest.raises(Conflict, match="does not have the code Typo now"):
        save(team.lead, move_bug(team, item, "Typo", "Others", bug=1))

    save(team.lead, move_bug(team, item, "Typo", "Others"))
    undo(team, first)
    assert decided(item) == ["Others", "Typo"]
    round_void(member=team.lead, round=team.study.rounds.get(), reason="Wrong instructions.")
    assert decided(item) is None


def test_a_move_out_of_a_condition_warns_of_the_label_that_stops_counting(team):
    [item] = team.decide(team.answer(framework="ONNX"))
    change = move_bug(team, item, "Model Loading", "High-Level IR Transformation", key="stage")
    assert "1 label in a dimension that is asked only under" in changes_preview(team.lead, [change]).effects[-1]
    saved = save(team.lead, change)
    assert decided(item, "framework") == []
    undo(team, saved)
    assert decided(item, "framework") == ["ONNX"]


def test_undoing_a_merge_brings_back_the_dispute_and_keeps_later_decisions(team):
    differing, looked_at = team.candidates(2)
    team.closed_round(dict.fromkeys([differing, looked_at], (team.answer("Typo"), team.answer("Others"))))
    change = merge(team, "Typo", "Others")
    assert "2 items will no longer need adjudication." in changes_preview(team.lead, [change]).effects
    saved = save(team.lead, change)
    dispute = decision_reopen(candidate=looked_at, member=team.lead, reason="Doubtful.")
    dispute_settle(dispute=dispute, member=team.adjudicator, answer=team.answer("Concurrency"), reason="A race.")

    page = team.client(team.lead).post(f"/studies/compilers/codebook/steps/{saved.step.id}/undo/", follow=True)

    assert "Undid step 1, of 1 change." in page.text
    assert ([each.candidate for each in Dispute.objects.open()], decided(looked_at)) == ([differing], ["Concurrency"])
    assert undo(team, saved).step == team.study.codebook_steps.get(undoes=saved.step)
    with pytest.raises(Conflict, match="already been undone, by step 2"):
        step_undo(viewer=team.member("other-lead", is_lead=True), step=saved.step, via="page")


def test_an_undoing_retires_a_code_that_has_labels_and_refuses_where_a_later_step_rests_on_it(team):
    parts = [{"name": "In a name"}, {"name": "In a number"}]
    split = save(team.lead, {"action": "split", "code": cause(team, "Typo"), "parts": parts})
    [item] = team.decide(team.answer("In a name"))
    grouped = save(team.lead, add("Rest", codes=[cause(team, "Others")]))
    later = save(team.lead, {"action": "move", "codes": [cause(team, "Concurrency")], "parent": cause(team, "Rest")})

    with pytest.raises(Conflict, match=r"Concurrency has been put under Rest since. Undo step 3 first."):
        undo(team, grouped)
    for saved in (split, later, grouped):
        undo(team, saved)

    states = [team.code("root_cause", name).state for name in ("In a name", "In a number", "Rest")]
    assert (states, decided(item)) == (["retired", "removed", "removed"], ["Typo > In a name"])
    again = code_propose(member=team.rater_a, dimension=team.code("root_cause", "Typo").dimension, name="Rest")
    assert again.state == "proposed"


def test_what_was_undone_during_a_round_can_be_done_again(team):
    [item], dimension = team.decide(team.answer("Typo")), team.study.dimensions.get(key="root_cause")
    team.open_round(team.candidates(1))
    changes = [add("Slip"), move_bug(team, item, "Typo", "new")]
    first = save(team.lead, *changes)
    file = codebook_dump(team.study).encode()
    undo(team, first)
    assert (team.code("root_cause", "Slip").state, decided(item)) == ("retired", ["Typo"])

    cards = checked(team.lead, dimension, changes, codebook_version(team.study))["codes"]
    assert [card["into"] for card in cards if card["id"] in ("new", first.new_ids["new"])] == [None, "new"]
    again = save(team.lead, *changes)
    assert (again.new_ids, decided(item), codebook_dump(team.study).encode()) == (first.new_ids, ["Slip"], file)
    undo(team, again)
    file_apply(viewer=team.lead, content=file)
    assert codebook_dump(team.study).encode() == file

    save(team.lead, {"action": "retire", "codes": [cause(team, "Slip")]})
    with pytest.raises(Refusal, match="Restore that one"):
        save(team.lead, add("Slip"))


def test_a_bug_stays_moved_when_an_earlier_merge_of_its_code_is_undone(team):
    team.study.dimensions.filter(key="root_cause").update(allows_many=True)
    [item] = team.decide(team.answer("Typo"))
    merged = save(team.lead, merge(team, "Typo", "Others"))
    save(team.lead, move_bug(team, item, "Others", "Concurrency"))
    undo(team, merged)
    assert decided(item) == ["Concurrency"]


def test_a_code_with_only_a_probability_is_in_use(team):
    [item], codebook = team.candidates(1), codebook_of(team.study)
    chances = {(0, "root_cause"): {cause(team, "Typo"): 0.7, cause(team, "Others"): 0.3}}
    run = team.study.model_runs.create(model="m", source="import")
    predictions_store(run, {item.id: Predicted(team.answer("Typo"), chances)}, codebook)
    with pytest.raises(Refusal, match="Others is in use"):
        save(team.lead, {"action": "remove", "codes": [cause(team, "Others")]})


def test_staged_moves_of_bugs_wait_out_of_sight_while_the_lead_rates_their_items_again(team):
    [item], dimension = team.decide(team.answer("Typo")), team.study.dimensions.get(key="root_cause")
    mine, url = (
        {"member": team.lead, "dimension": dimension},
        f"/studies/compilers/codebook/dimensions/{dimension.id}/board/",
    )
    moving = move_bug(team, item, "Typo", "new")
    staged_put(**mine, changes=[add("Slip"), moving], version=0, revision=0)
    round = team.open_round([item], [team.lead])

    assert team.client(team.lead).get(url).context["data"]["board"]["staged"]["changes"] == [add("Slip")]
    with pytest.raises(Forbidden, match="rating earlier items again"):
        staged_put(**mine, changes=[moving], version=0, revision=1)
    changes = [add("Slip"), rename(team, "Others", "The rest")]
    assert staged_put(**mine, changes=changes, version=0, revision=1).changes == changes
    staged_save(**mine, changes=changes, version=0)
    assert staged_of(**mine).changes == []

    team.submit(round, team.lead, item, team.answer("Typo"))
    round_close(round=round, member=team.lead)
    staged = staged_of(**mine)
    staged_save(**mine, changes=staged.changes, version=staged.version)
    assert decided(item) == ["Slip"]


def test_nothing_tells_a_lead_of_the_labels_of_an_open_round(team):
    [old], [fresh] = team.decide(team.answer("Others")), team.candidates(1)
    added = save(team.lead, add("Given"), add("Not given", key="other"), move_bug(team, old, "Others", "Typo"))
    round = team.open_round([fresh], [team.lead, team.rater_a, team.rater_b])
    changes = [{"action": "remove", "codes": [cause(team, "Given")]}, merge(team, "Not given", "Typo")]
    unrated = changes_preview(team.lead, changes).to_json()
    team.submit(round, team.rater_a, fresh, team.answer("Given"))
    team.submit(round, team.rater_b, fresh, team.answer("Not given"))
    assert changes_preview(team.lead, changes).to_json() == unrated
    round_close(round=round, member=team.lead, allow_unfinished=True)

    team.open_round([old], [team.lead])
    assert changes_preview(team.lead, changes[1:]).counts is None
    with pytest.raises(Forbidden):
        changes_preview(team.lead, [move_bug(team, old, "Typo", "Others")])
    assert [line.summary for line in added.step.lines.filter(action="move_bug")] == [
        "Moved 1 bug from “Others” to “Typo” in Root cause."
    ]


def test_a_draft_counts_for_nothing_until_a_lead_saves_it_and_is_named_in_the_log(team):
    script, before = Caller(team.lead), codebook_dump(team.study)
    body = {"dimension": "root_cause", "drafted_by": "sorter", "changes": [add("Slips", codes=[cause(team, "Typo")])]}
    for note in ("One to keep.", "One to dismiss."):
        assert script.post("codebook/drafts/", body | {"note": note}).status_code == 201
    kept, dismissed = script.rows("codebook/drafts/")
    assert (codebook_dump(team.study), script.rows("codebook/log/")) == (before, [])

    assert script.post(f"codebook/drafts/{dismissed['id']}/dismiss/").status_code == 204
    step = script.post("codebook/steps/", {"changes": kept["changes"], "note": "Agreed."}).json()["step"]

    assert [(line["action"], line["draft_source"], line["drafted_by"]) for line in step["lines"]] == [
        ("add", "agent", "sorter"),
        ("move", "agent", "sorter"),
    ]
    assert (step["member"], step["via"], script.rows("codebook/drafts/")) == ("lead", "api", [])
    assert "Drafted by the agent sorter" in team.client(team.viewer).get(LOG).text
    assert script.post(f"codebook/steps/{step['id']}/undo/", {"dry_run": True}).json()["effects"]
    assert script.post(f"codebook/steps/{step['id']}/undo/").status_code == 201
    assert [each["is_undone"] for each in Caller(team.viewer).rows("codebook/steps/")] == [True, False]


def test_a_package_carries_the_log_so_that_a_step_can_be_undone_in_the_copy(team):
    item, _ = team.decide(team.answer("Typo"), team.answer("Others"))
    undo(team, save(team.lead, add("Mistake")))
    before = codebook_dump(team.study)
    changes = add("Slip"), move_bug(team, item, "Typo", "new"), merge(team, "Others", "Concurrency")
    save(team.lead, *changes, note="As agreed over lunch.")
    summary = "The import of labels of rater-a.csv added to Symptom: Stall."
    team.study.codebook_changes.create(action="import", summary=summary)

    records = study_records(Owner(team.study), anonymous=True)
    assert not any(secret in records_text(records) for secret in ("lunch", "rater-a"))
    assert records["rounds"][0]["closed_at"] < records["codebook_steps"][0]["created_at"]
    copy = type(team.study).objects.create(slug="copy", name="Copy")
    Loader(records, copy).load()

    logs = [list(study.codebook_changes.order_by("id").values_list("summary")) for study in (team.study, copy)]
    assert logs[1] == [*logs[0][:-1], ("The import of a file added to Symptom: Stall.",)]
    moved, (first, _, last) = copy.candidates.order_by("id").first(), copy.codebook_steps.order_by("id")
    assert (decided(moved), copy.codebook_steps.undone_ids()) == (["Slip"], {first.id})
    step_undo(viewer=Owner(copy), step=last, via="file")
    assert (decided(moved), codebook_dump(copy)) == (["Typo"], before)
