"""Set up and read back a study under load. These run inside the installation, through `bugstudy shell`."""

from django.db import transaction

from annotations.models import Annotation, RoundRater
from annotations.rounds.opening import round_open
from annotations.verdicts.storage import answers_read
from bugstudy.accounts.services import api_token_create
from tests.team import Team

BODY = "Synthetic evidence. " * 100


@transaction.atomic
def seed(rater_count, items_each, decided):
    """An open round with two raters an item, and decided bugs to export. Returns the lead's and raters' tokens."""
    team = Team()
    team.decide(*[team.answer()] * decided, project="nGraph", body=BODY)
    raters = [team.member(f"rater-{number}", is_rater=True) for number in range(rater_count)]
    candidates = team.candidates(rater_count * items_each // 2, project="nGraph", body=BODY)
    pairs = [
        (candidate.id, raters[(place + step) % rater_count].id)
        for place, candidate in enumerate(candidates)
        for step in (0, 1)
    ]
    round_open(round=team.study.rounds.create(name="Load"), pairs=pairs)
    return [api_token_create(user=member.user, name="load", can_write=True) for member in (team.lead, *raters)]


def stored():
    """Every revision of the open round as (assignment, note, symptom), and what the raters' progress bars count."""
    rows = Annotation.objects.filter(assignment__round__name="Load").values_list("assignment_id", "note", "verdict_id")
    answers = answers_read(verdict_id for _, _, verdict_id in rows)
    names = dict(Annotation.objects.first().assignment.round.study.dimensions.values_list("codes__id", "codes__name"))
    labels = [(assignment, note, names[answers[verdict].bugs[0]["symptom"][0]]) for assignment, note, verdict in rows]
    return labels, sum(RoundRater.objects.filter(round__name="Load").values_list("submitted_count", flat=True))
