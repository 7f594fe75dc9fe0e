from importlib.resources import files
from importlib.resources.abc import Traversable

from annotations.models import Round, Study

PAPER_PRESET = "dl-compilers"
PRACTICE_PRESET = "practice"


def practice_round(study: Study) -> Round | None:
    return study.rounds.first() if study.preset == PRACTICE_PRESET else None


def preset_folder(preset: str) -> Traversable:
    return files("annotations") / "presets" / preset
