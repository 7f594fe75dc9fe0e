import shlex

import pytest

from tests.annotations.spreadsheets.imports.helpers import run


@pytest.fixture
def load(team, tmp_path):
    """`load(header, {candidate: cells}, flags)` imports a sheet into the team's study. Its first column is the item."""

    def load(header, rows, flags):
        lines = [f"url,{header}", *(f"{item.item.link},{cells}" for item, cells in rows.items())]
        (path := tmp_path / "labels.csv").write_text("\n".join(lines))
        return run("import_labels", path, "--study", team.study.slug, "--item", "url", *shlex.split(flags))

    return load
