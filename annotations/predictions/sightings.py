"""Who has been shown a model's answers, and which decisions changed afterwards."""

from collections.abc import Collection
from typing import NamedTuple

from annotations.models import VERDICT, Member, PredictionSighting, Study
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read


def sightings_record(*, member: Member, candidate_ids: Collection[int]) -> None:
    unseen = member.study.candidates.filter(id__in=candidate_ids).exclude(prediction_sightings__member=member)
    sightings = [
        PredictionSighting(candidate_id=id, member=member, decision_id=decision_id)
        for id, decision_id in unseen.values_list("id", "decision_id")
    ]
    PredictionSighting.objects.bulk_create(sightings, ignore_conflicts=True)


class Influence(NamedTuple):
    """Candidate ids, among the decided items."""

    seen: set[int]
    # The decision is no longer the one that stood when a model's answer was first seen.
    changed: set[int]
    # There was no decision then.
    first_decided: set[int]


def influence_of(study: Study) -> Influence:
    seen = PredictionSighting.objects.filter(candidate__in=study.candidates.decided()).order_by("-first_at", "-id")
    rows = seen.values_list("candidate_id", "decision__verdict", f"candidate__{VERDICT}")
    earliest = {id: (then, now) for id, then, now in rows}
    answers, codebook = answers_read(id for pair in earliest.values() for id in pair), codebook_of(study)

    def was_changed(then_id: int, now_id: int) -> bool:
        # Labels in a dimension that was asked later change nothing.
        then, now = answers[then_id], answers[now_id]
        is_extended = then.bugs and len(then.bugs) == len(now.bugs) and then.added_to(now) == now
        return not (is_extended or then.agrees_with(now, codebook))

    changed = {id for id, (then, now) in earliest.items() if then and was_changed(then, now)}
    return Influence(set(earliest), changed, {id for id, (then, _) in earliest.items() if not then})
