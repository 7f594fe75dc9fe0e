import sys

import pytest

from annotations.spreadsheets.imports.formats.records import parquet_sheet
from bugstudy.errors import Refusal


def test_where_pyarrow_has_no_wheel_parquet_is_refused_before_a_download_begins(team, monkeypatch, tmp_path):
    team.decide(team.answer())
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    address = f"{team.study.get_absolute_url()}export/download/?content=decisions&format="
    client = team.client(team.lead)
    assert "Windows on ARM" in client.get(address + "parquet", follow=True).text
    assert b"Typo" in client.get(address + "csv").getvalue()
    with pytest.raises(Refusal, match="Windows on ARM"):
        parquet_sheet(tmp_path / "labels.parquet")
