from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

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


def preset_selection(preset: str) -> dict[str, Any]:
    """Give the selection rule of a preset's own study."""
    return preset_read("study.yaml", preset)["selection"] if (preset_folder(preset) / "study.yaml").is_file() else {}


def preset_read(name: str, preset: str = PAPER_PRESET) -> Any:
    """Read one of a preset's YAML files."""
    return yaml.load((preset_folder(preset) / name).read_bytes(), yaml.CSafeLoader)


def preset_folder(preset: str) -> Traversable:
    return files("annotations") / "presets" / preset
