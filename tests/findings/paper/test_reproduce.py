import io
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from annotations.adjudication.services import decision_reopen, dispute_settle
from annotations.models import Study
from annotations.verdicts.answers import Answer
from annotations.verdicts.storage import answer_read
from bugstudy.errors import Refusal
from findings.paper.workbook import LARGEST_WORKBOOK
from findings.tables.selectors import study_tables
from tests.team import Team

pytestmark = pytest.mark.django_db


@pytest.fixture
def workbook(shared):
    return shared / "paper" / "dataset.xlsx"


@pytest.fixture
def mirror(settings):
    """A server on loopback that answers with `status` and `content`."""
    state = SimpleNamespace(status=200, content=b"", requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.content)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        settings.PAPER_URL = f"http://127.0.0.1:{server.server_port}/dataset.xlsx"
        yield state
        server.shutdown()


def run(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()), stderr=(err := io.StringIO()))
    return out.getvalue(), err.getvalue()


def stored():
    models = [model for app in ("annotations", "scrapers") for model in apps.get_app_config(app).get_models()]
    return {model: list(model.objects.order_by("pk").values_list()) for model in models}


def test_every_published_cell_matches_and_a_second_run_changes_nothing(shared, workbook):
    out, err = run("reproduce", workbook)
    assert "603 bugs in 586 pull requests. All 199 published figures outside Table 1 match." in out
    assert all(text in out for text in ("Shen, Ma", "need a scrape", "318 [318]", "– [845]", "25.59 [25.59]"))
    assert "250" in err

    tables = json.loads(run("tables", "--study", "dl-compilers", "--format", "json")[0])
    differing = [
        (id, row, column)
        for id, published in json.loads((shared / "paper" / "published.json").read_text()).items()
        for row, values in published["rows"].items()
        for column, value in zip(published["columns"], values, strict=True)
        if tables[id]["rows"][row][tables[id]["columns"].index(column)] != value
    ]
    assert differing == [("collection", project, "pull requests") for project in ("TVM", "Glow", "nGraph")]

    before = stored()
    assert run("reproduce", workbook) == (out, err)
    assert stored() == before


def test_a_changed_label_moves_its_cell(workbook):
    run("reproduce", workbook)
    study = Study.objects.get(slug="dl-compilers")
    lead, codes = study.members.get(), study.dimensions.get(key="symptom").codes
    candidate = study.candidates.filter(
        project__name="Glow", decision__verdict__bug_count=1, decision__verdict__bugs__labels__code__name="Crash"
    ).first()
    (bug,) = answer_read(candidate.decision.verdict_id).bugs
    dispute = decision_reopen(candidate=candidate, member=lead, reason="Look again")
    answer = Answer((bug | {"symptom": (codes.get(name="Hang").id,)},))
    dispute_settle(dispute=dispute, member=lead, answer=answer, reason="It never ends")
    table = study_tables(study)["symptom"]
    assert (table.cell("Crash", "Glow"), table.cell("Hang", "Glow")) == (84, 2)
    out, _ = run("reproduce", workbook)
    assert "84 [85] ≠" in out
    assert "All 199" not in out


def test_with_no_path_it_downloads_once(workbook, mirror):
    mirror.content = workbook.read_bytes()
    assert all("All 199" in run("reproduce")[0] for _ in range(2))
    assert mirror.requests == 1


@pytest.mark.parametrize(
    ("status", "size", "message"),
    [(200, 10, "checksum"), (404, 10, "status 404"), (200, LARGEST_WORKBOOK + 1, "more than 10 MB")],
)
def test_a_bad_download_changes_nothing(mirror, status, size, message):
    mirror.status, mirror.content = status, b"x" * size
    with pytest.raises(Refusal, match=f"{message}.*bugstudy reproduce dataset.xlsx"):
        run("reproduce")
    assert not any(stored().values())


def test_no_network_changes_nothing(settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.PAPER_URL = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        with pytest.raises(Refusal, match="cannot be downloaded"):
            run("reproduce")
    assert not any(stored().values())


@pytest.mark.parametrize("name", ["labels/onnx-two-raters.xlsx", "paper/LICENSE", "paper/absent.xlsx", "paper"])
def test_a_wrong_file_changes_nothing(shared, name):
    with pytest.raises(Refusal, match="cannot be read"):
        run("reproduce", shared / name)
    assert not any(stored().values())


def test_the_page_downloads_uploads_and_gives_each_user_their_own_copy(workbook, mirror):
    first, second = (Team.client(Team.user(name)) for name in ("first", "second"))
    address = reverse("paper-load")
    assert "Upload and load" in first.get(address).text
    assert "checksum, so it was not used" in first.post(address).text

    mirror.content = workbook.read_bytes()
    page = first.post(address, follow=True)
    assert page.redirect_chain == [("/studies/dl-compilers/findings/", 302)]
    assert all(text in page.text for text in ("All 199 published figures", "250", "Labelled by Shen"))
    assert first.post(address).url == "/studies/dl-compilers/findings/"

    for _ in range(2):
        upload = SimpleUploadedFile("dataset.xlsx", mirror.content)
        assert second.post(address, {"workbook": upload}).url == "/studies/dl-compilers-2/findings/"
    assert (Study.objects.count(), mirror.requests) == (2, 2)
