"""What a study imported stays, beside the evidence, whoever scrapes and whenever."""

import pytest

from annotations.access.viewer import Owner
from annotations.evidence.display.selectors import RENDERED_CHARACTERS
from annotations.evidence.imported_text import ImportedText, items_corrected, items_take_back
from annotations.evidence.own_text import own_texts
from annotations.spreadsheets.exports.predictions import predictions_export
from bugstudy.accounts.services import api_token_create
from tests.annotations.spreadsheets.imports.helpers import exported, run
from tests.scrapers.scraping import scrape

ROOT = "/studies/compilers/"


@pytest.fixture
def widget(db, github):
    widget = github.add("acme/widget")
    widget.pull(1, "Scraped title", body="Scraped body")
    return widget


@pytest.mark.parametrize("steps", ["import scrape", "scrape import", "import scrape hide", "scrape bare hide import"])
def test_it_is_in_pages_search_and_exports(team, other, bring, widget, tmp_path, steps):
    def load(title, body):
        (file := tmp_path / "labels.csv").write_text(f"url,symptom,title,body\nacme/widget#1,Crash,{title},{body}\n")
        run("import_labels", file, "--study", "compilers", "--label", "symptom")

    for step in steps.split():
        widget.is_private = step == "hide"
        if step in ("scrape", "hide"):
            scrape(again=True)
            bring(other, {"acme/widget#1": None})
        else:
            load(*(("Our heading", "Our summary") if step == "import" else ("", "")))

    client, candidate = team.client(team.lead), team.study.candidates.get()
    page = client.get(f"{ROOT}items/{candidate.id}/").text
    assert all(words in page for words in ("Our heading", "Our summary", "Scraped title", "Scraped body"))
    for word in ("heading", "summary", "Scraped"):
        assert "Our heading" in client.get(f"{ROOT}items/", {"q": word}).text
    assert "acme/widget#1" in client.get(f"{ROOT}collect/candidates/", {"search": "heading"}).text
    token = {"Authorization": f"Bearer {api_token_create(user=team.lead.user, name='t')}"}
    assert len(client.get(f"/api/v1{ROOT}items/", {"search": "heading"}, headers=token).json()["results"]) == 1
    item = client.get(f"/api/v1{ROOT}items/{candidate.id}/", headers=token).json()
    assert item["own_text"] == {"title": "Our heading", "body": "Our summary"}
    [row] = exported("compilers", with_text=True)
    assert [row["title"], row["body"]] == ["Our heading", "Our summary"]
    assert [row["scraped:title"], row["scraped:body"]] == ["Scraped title", "Scraped body"]
    run("export_labels", "--study", "compilers", "--with-text", "--output", file := tmp_path / "export.csv")
    assert "Nothing changed" in run("import_labels", file, "--study", "compilers").out

    outsider, theirs = team.client(team.outsider), other.candidates.get()
    assert "Our " not in outsider.get(f"/studies/other/items/{theirs.id}/").text
    assert "acme/widget#1" not in outsider.get("/studies/other/items/", {"q": "summary"}).text
    assert outsider.get(f"/studies/other/items/{theirs.id}/evidence/?part=raw&own=1").status_code == 404


def test_each_export_has_it_only_in_the_rows_of_its_items(team, widget, tmp_path):
    widget.pull(2, "Second title", body="Second body")
    widget.pull(3, "Third title", body="")
    scrape()
    rows = "acme/widget#1,Crash,,Our summary", "acme/widget#2,Crash,,", "acme/widget#3,Crash,,"
    (file := tmp_path / "labels.csv").write_text("\n".join(["url,symptom,title,body", *rows]))
    for options in ([], ["--model", "a-model"]):
        run("import_labels", file, "--study", "compilers", "--label", "symptom", *options)

    texts = [("Scraped title", "Our summary"), ("Second title", "Second body"), ("Third title", None)]
    decisions, predictions = (exported("compilers", with_text=True, predictions=each) for each in (False, True))
    assert [(row["title"], row["body"]) for row in decisions] == texts
    assert [(row["title"], row["body"]) for row in predictions] == texts
    scraped = [(row["scraped:title"], row["scraped:body"]) for row in decisions]
    assert scraped == [(None, "Scraped body"), (None, None), (None, None)]
    plain = exported("compilers")
    assert [row["title"] for row in plain] == [title for title, _ in texts]
    assert "scraped:title" not in plain[0]


def test_a_scrape_during_an_export_does_not_replace_it(team, widget, tmp_path):
    (file := tmp_path / "labels.csv").write_text("url,symptom,title\nacme/widget#1,Crash,Our heading\n")
    for options in ([], ["--model", "first"], ["--model", "second"]):
        run("import_labels", file, "--study", "compilers", "--label", "symptom", *options)

    export = predictions_export(Owner(team.study), with_text=False)
    first = next(rows := export.rows())
    scrape()
    assert team.study.candidates.get().item.title == "Scraped title"
    assert [row[export.columns.index("title")] for row in (first, *rows)] == ["Our heading"] * 2


@pytest.mark.parametrize("is_copy", [False, True])
def test_later_imports_and_undoing_work_beside_the_evidence(team, bring, widget, is_copy):
    def own():
        return list(own_texts(team.study.id, [team.study.candidates.get().item_id]).values())

    first = bring(team.study, {"acme/widget#1": ImportedText("First", "Text")})
    scrape()
    widget.is_private = is_copy
    scrape(again=True)
    second = bring(team.study, {"acme/widget#1": ImportedText("Second")})
    assert (own(), items_corrected(second)) == ([("Second", "Text")], 1)
    items_take_back(second)
    assert own() == [("First", "Text")]
    items_take_back(first)
    assert (own(), team.study.candidates.get().item.title) == ([], "Scraped title")
    assert items_corrected(bring(team.study, {"acme/widget#1": ImportedText("Scraped title")})) == 0


def test_the_rest_of_a_long_text_can_be_read(team, bring, widget):
    scrape()
    bring(team.study, {"acme/widget#1": ImportedText(body="line\n" * RENDERED_CHARACTERS + "The end")})
    address = f"{ROOT}items/{team.study.candidates.get().id}/evidence/"
    assert "own=1" in team.client(team.lead).get(address).text
    assert "The end" in team.client(team.lead).get(f"{address}?part=text&own=1&last").text
