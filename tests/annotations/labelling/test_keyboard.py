"""The labelling page in Chromium, as a rater uses it."""

import pytest
from playwright.sync_api import expect

from annotations.codebooks.additions import code_add, dimension_add
from annotations.models import Annotation
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answer_read
from scrapers.models import ChangedFile, Item

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]
LABEL = "/studies/compilers/label/"


def given():
    return [answer_read(each.verdict_id) for each in Annotation.objects.order_by("id")]


def start(team, open_page, candidates, **round_fields):
    team.open_round(candidates, **round_fields)
    page = open_page(team.rater_a.user)
    page.goto(LABEL)
    return page


def wait_for_done(page, count):
    expect(page.locator("#progress-text")).to_contain_text(f"{count} of ")


def test_every_code_of_the_preset_is_given_within_eight_keystrokes(team, open_page):
    leaves = {
        dimension.key: [code for code in dimension.walk() if dimension.can_be_chosen(code.id)]
        for dimension in codebook_of(team.study).dimensions
    }
    page = start(team, open_page, team.candidates(len(leaves["root_cause"])))
    wanted = []
    for index, cause in enumerate(leaves["root_cause"]):
        names = {"root_cause": cause.name, "symptom": leaves["symptom"][index % 6].name}
        if index < 9:
            names |= {"stage": "Model Loading"} | ({"framework": leaves["framework"][index].name} if index < 8 else {})
        else:
            names["stage"] = [leaves["stage"][1].name, leaves["stage"][2].name, None][index % 3]
        # The keys are those that the page shows beside the codes.
        numbers = dict(
            page.eval_on_selector_all("[data-number]", "all => all.map(e => [e.innerText, e.dataset.number])")
        )
        keys = "".join(numbers[name or "No stage"] for name in names.values()) + "\n" * (1 + (index == 8))
        assert len(keys) <= 6
        page.keyboard.type(keys)
        wait_for_done(page, index + 1)
        wanted.append(team.answer(**names))
    assert given() == wanted
    expect(page.get_by_role("heading", name="You have finished")).to_be_visible()


def test_type_ahead_several_bugs_note_pin_flag_and_going_back(team, open_page):
    first, _ = candidates = team.candidates(2)
    ChangedFile.objects.create(item=first.item, filename="a.py", status="modified", patch="@@ -7 +7 @@\n-x = 1\n+x = 2")
    page = start(team, open_page, candidates)
    page.keyboard.type("args")
    expect(page.get_by_role("note", name="Definition")).to_contain_text("Strides are passed in the place of dilations")
    page.keyboard.type('\nhang\nlow\n+typo\n1no\n!"')
    page.keyboard.press("ArrowDown")
    page.keyboard.type("\n#Two faults - or one?")
    page.keyboard.press("Control+Enter")
    wait_for_done(page, 1)
    bugs = (team.bug("Wrong API Args", "Hang", "Low-Level IR Transformation"), team.bug("Typo", "Crash", None))
    saved = Annotation.objects.get()
    assert (given(), saved.note, saved.is_flagged) == ([Answer(bugs)], "Two faults - or one?", True)
    assert saved.support == [{"quote": "+ x = 2", "where": "a.py:7"}]

    page.keyboard.type("<")
    expect(page.get_by_label("Note")).to_have_value("Two faults - or one?")
    page.keyboard.type("-1\n")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    assert given()[1:] == [team.not_a_bug()]
    page.keyboard.type("?")
    expect(page.get_by_role("dialog")).to_contain_text("Two threads fill one cache with no lock")


def test_skip_duplicate_and_a_fix_outside_the_study(team, open_page):
    first, second = candidates = team.candidates(2)
    scraped = {"repository": first.item.repository, "scraped_at": first.item.scraped_at}
    Item.objects.create(kind="pull_request", number=77, title="Mend", body="The cure", **scraped)
    page = start(team, open_page, candidates)
    page.keyboard.type(">")
    expect(page.get_by_role("heading", name="Fix fault 2")).to_be_visible()
    page.keyboard.type("=#1")
    expect(page.get_by_role("radio", name="apache/tvm#1 Fix fault 1")).to_be_visible()
    page.keyboard.type("\n\n")
    wait_for_done(page, 1)
    page.keyboard.type("=2")
    expect(page.get_by_role("radio", name="apache/tvm#2")).to_be_visible()
    page.keyboard.type("\n\n")
    expect(page.get_by_role("alert")).to_contain_text("would count nowhere")
    page.keyboard.type("=@77")
    expect(page.get_by_role("radio", name="not in this study")).to_be_visible()
    page.keyboard.type("\n")
    expect(page.get_by_text("The cure")).to_be_visible()
    page.get_by_text("The cure").select_text()
    page.keyboard.type('"')
    page.keyboard.type("typo\n14\n")
    wait_for_done(page, 2)
    assert given() == [Answer(duplicate_of_id=first.id), team.answer(stage=None)]
    attached, line = Annotation.objects.last().support
    assert attached == {"quote": "apache/tvm#77 Mend", "where": "Attached fix"}
    assert (line["quote"], line["where"].startswith("apache/tvm#77, ")) == ("The cure", True)
    assert Annotation.objects.first().assignment.candidate == second


def test_the_mouse_works_by_visible_names_and_a_code_can_be_proposed(team, open_page):
    page = start(team, open_page, team.candidates(1), shows_suggestions=True)
    expect(page.locator("#suggestions")).not_to_be_empty()
    page.get_by_role("radio", name="Model Loading", exact=True).check()
    page.get_by_role("radio", name="ONNX", exact=True).check()
    page.get_by_role("radio", name="No stage").check()
    page.get_by_label("Crash").check()
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert")).to_have_text("Root cause is missing.")
    page.keyboard.type("Stale cache")
    page.get_by_role("button", name="Propose a code").click()
    page.get_by_role("button", name="Propose and choose it").click()
    expect(page.get_by_role("radio", name="Stale cache")).to_be_checked()
    page.get_by_role("button", name="Submit").click()
    wait_for_done(page, 1)
    assert given() == [team.answer("Stale cache", stage=None)]


def test_a_round_asks_new_dimensions_of_every_kind(team, open_page):
    [candidate] = team.decide(Answer((team.bug(), team.bug("Concurrency", stage=None))))
    weakness = dimension_add(study=team.study, name="Weakness", allows_many=True, none_name="None known")
    codes = [code_add(dimension=weakness, name=f"CWE-{number}").id for number in range(1, 301)]
    for kind in ("text", "number", "date", "link"):
        loading = team.code("stage", "Model Loading")
        dimension_add(study=team.study, name=f"Its {kind}", kind=kind, is_optional=kind == "link", only_under=loading)
    only = ["weakness", "its_text", "its_number", "its_date", "its_link"]
    page = start(team, open_page, [candidate], only_dimensions=only)
    expect(page.get_by_text("Concurrency · Crash · No stage")).to_be_visible()
    page.keyboard.type("287\ncwe-3\n\nA+B?\n-1.5\n2020-11-08\n\ncwe-9\nnone\n\n\n")
    wait_for_done(page, 1)
    plain = {"its_text": "A+B?", "its_number": "-1.5", "its_date": "2020-11-08"}
    assert given()[-1] == Answer(({"weakness": (codes[2], codes[286])} | plain, {"weakness": ()}))
