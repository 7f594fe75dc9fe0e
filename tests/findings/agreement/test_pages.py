import html
import json
import re
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from annotations.access.viewer import Owner
from annotations.models import Code
from annotations.verdicts.answers import Answer
from findings.agreement.selectors import agreement_rows
from tests.accessibility import violations_on


@pytest.fixture
def round(team):
    pairs = [("Crash", "Crash"), ("Crash", "Hang"), ("Hang", "Hang"), ("Hang", "Crash"), ("Crash", "Hang")]
    answers = [(team.answer(symptom=a), team.answer(symptom=b)) for a, b in pairs]
    answers += [(team.answer("Concurrency", stage=None),) * 2, (team.not_a_bug(), team.answer())]
    answers += [(Answer((team.bug(), team.bug(symptom="Hang"))), team.answer())]
    return team.closed_round(dict(zip(team.candidates(len(answers)), answers, strict=True)), is_training=True)


def url(team, name, *arguments):
    return reverse(name, args=[team.study.slug, *arguments])


def crawl(client, start):
    """Every agreement page that links lead to."""
    pages, waiting = {}, [start]
    while waiting:
        if (address := waiting.pop()) not in pages:
            response = client.get(address)
            assert response.status_code == 200, address
            pages[address] = response.content.decode(errors="replace")
            links = map(html.unescape, re.findall(r'href="([^"#]+)', pages[address]))
            links = (address.partition("?")[0] + link if link[0] == "?" else link for link in links)
            waiting += [link for link in links if link.startswith(start)]
    return pages


def test_the_round_page_gives_the_verdict_the_confusions_and_the_way_on(team, round):
    page = team.client(team.lead).get(url(team, "round-agreement", round.id)).text
    assert "Below the study's threshold of 0.80: Symptom, Inclusion." in page
    assert "1 excluded, 1 with several bugs" in page
    assert re.search(r"Crash <span[^>]*>or</span> Hang</span> <a [^>]*>3 items", page)
    assert "Adjudicate 5 items" in page
    assert (
        "5 items wait for an adjudicator" in team.client(team.viewer).get(url(team, "round-agreement", round.id)).text
    )


def test_every_link_works_and_a_cell_opens_its_items(team, round):
    Code.objects.filter(name="Hang").update(state="merged", merged_into=team.code("symptom", "Crash"))
    pages = crawl(team.client(team.viewer), url(team, "agreement"))
    cell = "rater-a said <strong>Crash</strong>, and rater-b said <strong>Hang</strong>"
    titles = {tuple(re.findall(r"Fix fault (\d+)", page)) for page in pages.values() if cell in page}
    assert titles == {("2", "5")}
    assert all(
        "After the fact" in page for address, page in pages.items() if "codes=today" in address and "<h1" in page
    )
    assert pages[url(team, "agreement-figure", "pdf")].startswith("%PDF")
    assert json.loads(pages[url(team, "agreement-json")]) == agreement_rows(Owner(team.study), with_pooled=True)


def test_nothing_is_shown_of_an_open_round_or_to_a_rater_who_repeats_items(team, round):
    repeat = team.open_round([round.assignments.first().candidate])
    assert "has not closed" in team.client(team.lead).get(url(team, "round-agreement", repeat.id)).text
    detail = url(team, "agreement-detail") + "?dimension=symptom"
    assert team.client(team.lead).get(f"{detail}&round={repeat.id}").status_code == 404
    addresses = [url(team, name) for name in ("agreement", "agreement-items", "agreement-json")]
    for address in [*addresses, detail, url(team, "round-agreement", round.id), url(team, "agreement-figure", "svg")]:
        assert team.client(team.rater_a).get(address).status_code == 403
        assert team.client(team.outsider).get(address).status_code == 404


@pytest.mark.parametrize("query", ["", "dimension=%00", "dimension=symptom&round=x", "dimension=symptom&raters=1"])
def test_a_wrong_address_is_not_found(team, round, query):
    client = team.client(team.lead)
    assert client.get(f"{url(team, 'agreement-detail')}?{query}").status_code == 404
    assert client.get(url(team, "round-agreement", 10**30)).status_code == 404


def test_an_empty_study_says_what_to_do(team):
    client = team.client(team.lead)
    assert "Nothing to measure yet" in client.get(url(team, "agreement")).text
    assert client.get(url(team, "agreement-figure", "svg")).status_code == 200


def test_names_stay_text_in_the_plot(team, round):
    team.study.rounds.update(name=r"$\oops$ <b>")
    assert team.client(team.lead).get(url(team, "agreement-figure", "png")).status_code == 200


def test_the_command_prints_text_and_json_and_names_a_model(team, round):
    team.study.members.create(name="Guesser", is_model=True)
    team.decide(team.answer())
    call_command("agreement", "--study", team.study.slug, stdout=(text := StringIO()))
    assert "rater-a and rater-b: kappa 0.000" in text.getvalue()
    assert "Guesser is a model" in text.getvalue() and "All rounds without training" in text.getvalue()
    output, errors = StringIO(), StringIO()
    call_command("agreement", "--study", team.study.slug, "--format", "json", stdout=output, stderr=errors)
    assert json.loads(output.getvalue()) == agreement_rows(Owner(team.study), with_pooled=True)
    assert "Guesser is a model" in errors.getvalue()


@pytest.mark.browser
def test_from_a_round_to_a_cells_items_with_no_accessibility_fault(team, round, open_page):
    page = open_page(team.lead.user)
    page.goto(url(team, "round-agreement", round.id))
    for scheme, link in [("light", "#headline >> text=Symptom"), ("dark", ".confused a >> nth=0")]:
        page.emulate_media(color_scheme=scheme)
        assert violations_on(page) == []
        page.click(link)
        page.wait_for_load_state()
    assert page.inner_text("h1") == "2 items"
