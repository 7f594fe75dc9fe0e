import errno
import io
import os
import re
from unittest.mock import Mock

import pytest
from django.db import transaction
from django.urls import reverse

from annotations.models import Code, Import, Study
from annotations.spreadsheets.imports import services
from bugstudy.jobs.models import Job
from tests.accessibility import violations_on
from tests.annotations.spreadsheets.imports.helpers import (
    PULL,
    exported,
    imported,
    submitted,
    tally,
    uploaded,
    workbook,
)
from tests.team import Team

TVM = "https://github.com/apache/tvm/pull/"


@pytest.mark.browser
def test_from_a_workbook_to_a_study_and_back(transactional_db, open_page, tmp_path):
    def sheet(symptoms):
        return [["Pilot"], ["Link", "Symptom"], *([f"{PULL}{n}", name] for n, name in enumerate(symptoms, 1))]

    path = tmp_path / "pilot.xlsx"
    path.write_bytes(
        workbook(first=sheet(["Crash", "Hang", "Hang", "NA"]), second=sheet(["crash", "Hang", "Crash", "NA"]))
    )
    page = open_page(Team.user("lead"))

    def press(name):
        assert violations_on(page) == []
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).click()

    page.goto(reverse("import-new"))
    page.get_by_label("File").set_input_files(path)
    press("Upload")
    assert page.get_by_label("Role of Link").input_value() == "item"
    page.get_by_label("Rater of second").fill("rater-b")
    press("Preview")
    assert page.get_by_label("Read such a cell as empty").is_checked()
    press("Answer and preview")
    assert "over 3 items: 0.400" in page.inner_text("main")
    assert "3 bugs by 'first', 3 bugs by 'rater-b'" in page.inner_text("main")
    assert not Study.objects.exists()
    press("Import")
    assert tally("symptom", "pilot") == {"Crash": 1, "Hang": 1}

    report = page.url
    page.get_by_role("link", name="Export").click()
    page.get_by_label("Annotations").check()
    page.get_by_label("CSV").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + 6
    page.goto(report)
    press("Undo this import")
    assert exported("pilot") == exported("pilot", annotations=True) == []


def test_proposes_the_mapping_of_the_authors_workbook(db, shared):
    client = Team.client(Team.user("lead"))
    content = (shared / "paper/dataset.xlsx").read_bytes()
    page = uploaded(client, reverse("import-new"), content, "dataset.xlsx", preset="dl-compilers")
    assert "row 250" in imported(client, page).text
    rows = exported("dataset")
    assert (len(rows), len({row["item"] for row in rows})) == (603, 586)
    assert tally("root_cause", "dataset")["Type Problem > Tensor Type Problem"] == 62
    assert tally("framework", "dataset")["PyTorch"] == 34


def test_a_file_without_labels_is_refused(db, shared):
    client = Team.client(Team.user("lead"))
    page = uploaded(client, reverse("import-new"), (shared / "labels/quantum-components.csv").read_bytes())
    assert "holds no labels" in submitted(client, page).context["problem"]


def test_a_change_after_the_preview_is_previewed_again(team):
    client = team.client(team.lead)
    page = uploaded(client, reverse("import", args=["compilers"]), f"url,symptom\n{TVM}1,Crash\n".encode())
    signature = submitted(client, page).context["signature"]
    assert "preview" in submitted(client, page, confirmed=signature, **{"rater-1": "rater-c"}).context
    assert not Import.objects.exists()


@pytest.mark.parametrize("fields", [{}, {"preset": "dl-compilers"}])
@pytest.mark.parametrize("rater", ["", "rater-c"])
def test_the_import_does_what_its_preview_said(db, fields, rater):
    client = Team.client(Team.user("lead"))
    content = f"url,symptom,title,body\n{TVM}1,Crash,Fix é,One\n{TVM}2,Leak,Fix b,Two\n\n{TVM}2,Hang,,\n".encode()

    def outcome():
        with transaction.atomic():
            page = uploaded(client, reverse("import-new"), content, "labels.csv", **fields)
            changes = {"new_codes": "on", "rater-1": rater, "answer-0": '["repeats bugs", []]'}
            preview = submitted(client, submitted(client, page, **changes), **changes)
            report = submitted(client, preview, confirmed=preview.context["signature"], **changes).context["report"]
            assert (report.summary(), report.remarks()) == (
                preview.context["report"].summary(),
                preview.context["report"].remarks(),
            )
            rows = exported("labels", annotations=bool(rater), with_text=True)
            transaction.set_rollback(True)
        return [(row["number"], row["symptom"], row["title"], row["body"]) for row in rows]

    expected = [(1, "Crash", "Fix é", "One"), (2, "Leak", "Fix b", "Two"), (2, "Hang", "Fix b", "Two")]
    assert outcome() == expected


def test_an_import_meets_a_codebook_that_changed_after_its_preview(team):
    client = team.client(team.lead)

    def previewed(number):
        content = f"url,symptom\n{TVM}{number},Hang\n".encode()
        return submitted(client, uploaded(client, reverse("import", args=["compilers"]), content))

    preview = previewed(1)
    submitted(client, preview, confirmed=preview.context["signature"])
    assert tally("symptom", "compilers") == {"Hang": 1}

    preview = previewed(2)
    Code.objects.filter(name="Hang").update(name="Stall", name_key="stall")
    assert "Hang" in submitted(client, preview, confirmed=preview.context["signature"]).context["problem"]
    assert tally("symptom", "compilers") == {"Stall": 1}


def test_a_full_disk_fails_the_import_that_meets_it_and_no_later_one(team, monkeypatch):
    class FullDisk(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    client = team.client(team.lead)
    client.raise_request_exception = False
    url, content = reverse("import", args=["compilers"]), f"url,symptom,title\n{TVM}1,Hang,Fix\n".encode()
    first, second = (uploaded(client, url, content) for _ in range(2))
    with monkeypatch.context() as patch:
        patch.setattr(services.tempfile, "TemporaryFile", lambda **_: io.BufferedRandom(FullDisk()))
        assert imported(client, first).status_code == 503
    assert not Import.objects.exists()
    assert imported(client, second).status_code == 200


def test_an_upload_that_a_full_disk_cuts_short_is_not_kept(team, settings, tmp_path, monkeypatch):
    settings.BUGSTUDY_HOME, settings.FILE_UPLOAD_MAX_MEMORY_SIZE = tmp_path, 0
    client, write = team.client(team.lead), os.write
    client.raise_request_exception = False
    content = f"url,symptom\n{TVM}1,Hang\n".encode()
    with monkeypatch.context() as patch:
        # The data folder is a volume of its own, with room for the first row only.
        patch.setattr(os, "rename", Mock(side_effect=OSError(errno.EXDEV, "Invalid cross-device link")))
        patch.setattr(os, "write", lambda file, chunk: write(file, chunk[: len(content)]))
        page = uploaded(client, reverse("import", args=["compilers"]), content + f"{TVM}2,Crash\n".encode())
    assert page.status_code == 503
    assert "is full" in page.text
    assert not any((tmp_path / "uploads").iterdir())


def test_asks_before_it_overwrites(team):
    team.decide(team.answer(symptom="Hang"))
    client = team.client(team.lead)
    page = uploaded(client, reverse("import", args=["compilers"]), f"url,symptom\n{TVM}1,Crash\n".encode())
    assert "differs from work done in the app" in submitted(client, page).text
    assert imported(client, page).status_code == 400
    assert tally("symptom", "compilers") == {"Hang": 1}
    imported(client, page, on_conflict="overwrite")
    assert tally("symptom", "compilers") == {"Crash": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"%PDF-1.7", "is a PDF"), ("url,état\n1,é".encode("cp1252"), "choose its encoding")],
)
def test_a_file_that_cannot_be_read_says_why(team, content, cause):
    page = uploaded(team.client(team.lead), reverse("import-new"), content)
    assert page.status_code == 400
    assert cause in page.context["problem"]


def test_messages_name_no_option_of_the_command(team):
    client = team.client(team.lead)
    page = uploaded(client, reverse("import", args=["compilers"]), f'url,symptom\n{TVM}1,"Crsh, Hang"\n'.encode())
    problem = submitted(client, page).context["problem"]
    assert "Row 2" in problem
    assert not re.search(r"--\w", problem)


def test_offers_to_fetch_the_evidence(team):
    client = team.client(team.lead)
    page = uploaded(client, reverse("import", args=["compilers"]), f"url,symptom\n{TVM}1,Crash\n".encode())
    assert "Fetch the evidence" in imported(client, page).text
    assert client.post(reverse("import-fetch", args=["compilers"])).status_code == 302
    assert Job.objects.get().scope == team.study.job_scope


def test_only_a_lead_imports_and_only_their_own_upload(team):
    url = reverse("import", args=["compilers"])
    page = uploaded(team.client(team.lead), url, f"url,symptom\n{TVM}1,Crash\n".encode())
    assert team.client(team.rater_a).get(url).status_code == 403
    assert team.client(team.outsider).get(url).status_code == 404
    assert team.client(team.member("other", is_lead=True)).get(page.request["PATH_INFO"]).status_code == 400


def test_exports_keep_an_open_round_blind(team):
    [decided] = team.decide(team.answer())
    round = team.open_round([decided])
    team.submit(round, team.rater_b, decided, team.answer(symptom="Hang"))
    url = reverse("export-download", args=["compilers"]) + "?content=annotations&format=csv"
    assert team.client(team.rater_a).get(url).status_code == 403
    content = io.BytesIO(team.client(team.viewer).get(url).getvalue()).readlines()
    assert len(content) == 1 + 2
    assert b"Hang" not in b"".join(content)
