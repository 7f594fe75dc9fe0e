from annotations.models import Round, Study

PRACTICE_PRESET = "practice"


def practice_round(study: Study) -> Round | None:
    return study.rounds.first() if study.preset == PRACTICE_PRESET else None
