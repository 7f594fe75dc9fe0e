import csv
import hashlib
import io
import json
import shutil
import subprocess
from zipfile import ZipFile

import pytest
from django.urls import reverse

from annotations.adjudication.services import dispute_settle
from annotations.imports.paper import paper_import
from annotations.models import Study
from annotations.rounds.closing import round_close
from bugstudy.errors import Refusal
from findings.agreement.selectors import agreement_rows
from findings.claims.selectors import study_claims
from findings.replication import writing
from findings.replication.reading import package_import
from findings.replication.writing import package_bytes, study_methods
from findings.tables.selectors import study_tables
from scrapers.models import Item
from tests.conftest import missing
from tests.processes import Installation
from tests.worked_study import work_through


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of the time. One test draws them."""
    monkeypatch.setattr(writing, "has_figure", lambda table: False)


def files_of(package):
    with ZipFile(io.BytesIO(package)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    file.seek(0)
    return file


def cells(study, **scope):
    return {id: (table.columns, table.rows) for id, table in study_tables(study, extended=True, **scope).items()}


def kappas(rows):
    return [(row["dimension"], row["level"], row["n"], row["kappa"], row["se"]) for row in rows]


def test_it_imports_into_an_empty_installation_with_the_same_tables_and_kappas(team, tmp_path):
    work_through(team)
    package = team.client(team.viewer).get(reverse("package-download", args=[team.study.slug])).getvalue()
    (tmp_path / "package.zip").write_bytes(package)
    elsewhere = Installation(tmp_path / "home")

    assert "kappas equal the package's" in elsewhere.run("import_package", tmp_path / "package.zip").stdout

    tables = json.loads(elsewhere.run("tables", "--study", "compilers", "--format", "json").stdout)
    assert tables == {id: table.to_json() for id, table in study_tables(team.study).items()}
    agreement = json.loads(elsewhere.run("agreement", "--study", "compilers", "--format", "json").stdout)
    assert kappas(agreement) == kappas(agreement_rows(team.study))
    assert any(0 < (row["kappa"] or 0) < 1 for row in agreement)
    files = files_of(package)
    listed = dict(reversed(line.split("  ")) for line in files.pop("SHA256SUMS").decode().splitlines())
    assert listed == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert files["figures/root_cause.pdf"].startswith(b"%PDF")


@pytest.mark.parametrize("anonymous", [False, True])
def test_it_names_nobody_and_imports_beside_the_original(team, undrawn, anonymous):
    work_through(team)
    files = files_of(package_bytes(study=team.study, anonymous=anonymous))
    text = b"".join(content for name, content in files.items() if not name.endswith(".xlsx")).decode()

    assert [secret for secret in ("rater-a", "rater-b", '"lead"', "Still blind") if secret in text] == []
    assert ("private" in text.lower(), team.study.name in text) == (not anonymous, not anonymous)
    ratings = list(csv.DictReader(io.StringIO(files["annotations.csv"].decode())))
    assert {row["rater"] for row in ratings} == {"Rater 1", "Rater 2"}
    assert {row["note"] for row in ratings} == {"" if anonymous else "'=A private note ✓"}

    copy = package_import(file=zipped({f"artefact/{name}": data for name, data in files.items()}), lead=team.outsider)

    assert copy.differences == []
    assert kappas(agreement_rows(copy.study)) == kappas(agreement_rows(team.study))
    assert cells(copy.study, snapshot=copy.study.snapshots.get().name) == cells(team.study, snapshot="Private draft")
    for page in ("", "rounds/", "agreement/", "findings/", "items/", "codebook/", "export/package/"):
        assert team.client(team.outsider).get(copy.study.get_absolute_url() + page).status_code == 200


def test_the_methods_tell_what_happened(team):
    same, different, once, _ = team.candidates(4)
    team.closed_round(
        {same: [team.answer()] * 2, different: [team.answer("Others"), team.not_a_bug()]}, shows_suggestions=True
    )
    team.rater_a.is_adjudicator = True
    dispute_settle(dispute=different.disputes.get(), member=team.rater_a, answer=team.not_a_bug(), reason="Docs only.")
    team.submit(alone := team.open_round([once], [team.rater_b]), team.rater_b, once, team.answer())
    round_close(round=alone, member=team.lead)

    methods = " ".join(study_methods(team.study))

    for fact in (
        "In 2 rounds, 2 raters rated 3 items, of which 2 (66.7%) had two or more raters.",
        "Raters could see a classifier's suggestions.",
        "0.00 for inclusion",
        "1 by the raters' agreement, 1 by adjudication and 1 by a single rater",
        "In 1 of these cases the adjudicator had also rated the item.",
        "The results leave out 1 item with no decision.",
        "This gave 2 bugs in 2 items, after 1 item had been excluded",
    ):
        assert fact in methods


def test_the_paper_keeps_its_credit_and_claims_no_agreement(team, shared, undrawn):
    study = paper_import(content=(shared / "paper/dataset.xlsx").read_bytes(), lead=team.outsider).study
    files = files_of(package_bytes(study=study, anonymous=True))

    assert "Shen" in files["README.md"].decode()
    assert "agreement was not measured" in files["methods.md"].decode()
    assert "603 bugs in 586 items" in files["methods.md"].decode()
    copy = package_import(file=zipped(files), lead=team.outsider)
    assert copy.differences == []
    assert not study_claims(copy.study).is_new_sample


def test_the_macros_and_methods_compile_and_an_unknown_number_does_not(team, undrawn, tmp_path):
    if not shutil.which("pdflatex"):
        missing("needs pdflatex")
    work_through(team)
    ZipFile(io.BytesIO(package_bytes(study=team.study))).extractall(tmp_path)

    def compiled(key):
        body = rf"\input{{methods}}\typeout{{[\NumBugs:\studynumber{{{key}}}]}}\studynumber{{{key}}}"
        (tmp_path / "paper.tex").write_text(rf"\documentclass{{article}}\input{{macros}}\begin{{document}}{body}\stop")
        call = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        return subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, errors="replace")

    symptoms = study_tables(team.study)["symptom"]
    done = compiled("symptom/hang/total")
    assert done.returncode == 0, done.stdout
    assert f"[{symptoms.cell('Total', 'Total')}:{symptoms.cell('Hang', 'Total')}]" in done.stdout
    assert compiled("symptom/hung/total").returncode != 0


def resealed(files, change):
    change(records := json.loads(files["study.json"]))
    content = json.dumps(records).encode()
    old, new = (hashlib.sha256(data).hexdigest().encode() for data in (files["study.json"], content))
    return zipped(files | {"study.json": content, "SHA256SUMS": files["SHA256SUMS"].replace(old, new)})


def test_a_bad_package_is_refused_whole_and_none_alters_shared_evidence(team, undrawn):
    work_through(team)
    files = files_of(package_bytes(study=team.study))
    refused = [
        (io.BytesIO(b"%PDF-1.7"), "not a BugStudy replication package"),
        (zipped({"notes.txt": "x"}), "not a BugStudy replication package"),
        (zipped(files | {"study.json": files["study.json"].replace(b"Hang", b"Hung")}), "checksum differs"),
        (resealed(files, lambda records: records.update(bugstudy_package=2)), "newer release"),
        (resealed(files, lambda records: records["verdicts"].pop()), "damaged"),
        (resealed(files, lambda records: records["study"].update(preset="../..")), "damaged"),
        (resealed(files, lambda records: records["rounds"][0].update(seed=2**70)), "damaged"),
        (resealed(files, lambda records: records["codes"][0].update(parent_id=records["codes"][1]["id"])), "damaged"),
    ]
    for file, cause in refused:
        with pytest.raises(Refusal, match=cause):
            package_import(file=file, lead=team.outsider)
    assert Study.objects.count() == 1

    def falsify(records):
        records["items"][0]["title"] = "Forged"
        records["candidates"][5]["is_selected"] = False

    assert "symptom" in package_import(file=resealed(files, falsify), lead=team.outsider).differences
    assert not Item.objects.filter(title="Forged").exists()
