from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

import yaml

from annotations.models import Round, Study

PAPER_PRESET = "dl-compilers"
PRACTICE_PRESET = "practice"


def practice_round(study: Study) -> Round | None:
    return study.rounds.first() if study.preset == PRACTICE_PRESET else None


@cache
def labelled_codebook_file() -> bytes:
    """The paper's codebook without what is measured, for a study of other items than the compilers' fixes."""
    document = yaml.load((preset_folder(PAPER_PRESET) / "codebook.yaml").read_bytes(), yaml.CBaseLoader)
    document["dimensions"] = [each for each in document["dimensions"] if "measure" not in each]
    return yaml.safe_dump(document).encode()


def preset_folder(preset: str) -> Traversable:
    return files("annotations") / "presets" / preset
