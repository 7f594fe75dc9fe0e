import pytest

from tests.annotations.fixes.kiln import Kiln


@pytest.fixture
def kiln(team, github, tmp_path, settings):
    settings.BUGSTUDY_HOME = tmp_path
    return Kiln(team, github, tmp_path / "kiln")
