"""The notebooks, run in a real kernel on the test database, with no Django set-up."""

import re
import sys

import nbformat
import pytest
from django.core.management import call_command
from nbclient import NotebookClient

from annotations.spreadsheets.imports.paper import paper_import
from bugstudy.accounts.services import owner_get_or_create
from bugstudy.errors import Refusal
from findings.management.commands import notebook
from tests.databases import own_database_url
from tests.processes import ROOT, Installation

NOTEBOOKS = ROOT / "notebooks"


def run(name, home):
    """The notebook's text outputs, and its number of pictures."""
    url = own_database_url()
    environment = Installation(home, DATABASE_URL=url, PYTHONPATH=str(ROOT), IPYTHONDIR=str(home)).environment
    book = NotebookClient(nbformat.read(NOTEBOOKS / name, 4), resources={"metadata": {"path": home}}).execute(
        env=environment
    )
    outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    text = "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)
    return text, sum("image/png" in output.get("data", {}) for output in outputs)


def test_the_paper_is_reproduced(transactional_db, shared, tmp_path):
    paper_import(content=(shared / "paper/dataset.xlsx").read_bytes(), lead=owner_get_or_create())
    text, pictures = run("reproduce-the-paper.ipynb", tmp_path)
    assert "603 decided bug(s) among 586 item(s)" in text and "Labelled by Shen" in text
    assert "199 of 199 figures match" in text
    assert pictures == 4

    text, pictures = run("estimate-from-a-sample.ipynb", tmp_path)
    held = re.search(r"([0-9]+) of 240 intervals hold the truth", text)
    assert int(held[1]) >= 0.93 * 240 and "more_items" in text and pictures == 1


def test_agreement_is_explored(transactional_db, shared, tmp_path):
    for rater in ("R1", "R2"):
        sheets = [f"--sheet={project} Issues - {rater}" for project in ("PyTorch", "tf2onnx")]
        labels = [f"--label=root_cause@{rater}=Type", f"--label=symptom@{rater}=Symptoms"]
        file = shared / "labels/onnx-two-raters.xlsx"
        call_command("import_labels", file, "--study=onnx", "--item=URL", "--new-codes", *sheets, *labels)
    text, pictures = run("explore-agreement.ipynb", tmp_path)
    assert "BugStudy 0.903132, scikit-learn 0.903132" in text
    assert pictures == 1


def test_notebooks_are_committed_without_outputs():
    cells = [cell for path in NOTEBOOKS.glob("*.ipynb") for cell in nbformat.read(path, 4).cells]
    assert cells and not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_an_installed_package_copies_its_notebooks_but_keeps_edits(settings, tmp_path):
    assert notebook.notebook_folder() == NOTEBOOKS
    settings.PACKAGE_DIR, settings.BUGSTUDY_HOME = settings.ASSET_DIR, tmp_path
    edited = notebook.notebook_folder() / "explore-agreement.ipynb"
    edited.write_text("mine")
    assert {path.name for path in notebook.notebook_folder().iterdir()} == {p.name for p in NOTEBOOKS.glob("*.ipynb")}
    assert edited.read_text() == "mine"


def test_without_jupyterlab_the_command_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    with pytest.raises(Refusal, match="run notebook"):
        call_command("notebook")
