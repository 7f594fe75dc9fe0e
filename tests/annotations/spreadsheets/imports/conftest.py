import re
import shlex

import pytest

from annotations.models import Study
from bugstudy.errors import Refusal
from tests.annotations.spreadsheets.imports.helpers import PULL, run


@pytest.fixture
def load(db, tmp_path):
    """`load(content, flags)` imports a file. In text, `~` stands for the start of a pull request's link."""

    def load(content, flags="--item url --label symptom=symptom --new-codes", *, name="labels.csv", study="study"):
        path = tmp_path / name
        path.write_bytes(content.replace("~", PULL).encode() if isinstance(content, str) else content)
        return run("import_labels", path, "--study", study, *shlex.split(flags))

    return load


@pytest.fixture
def answered(load):
    def answered(content, flags, answer, other_answer=""):
        """The refusal must name the answer as it is to be typed."""
        with pytest.raises(Refusal, match=f"(?m)add {re.escape(answer)}$"):
            load(content, flags)
        assert not Study.objects.exists()
        return load(content, f"{flags} {answer} {other_answer}")

    return answered
