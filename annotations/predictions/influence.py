"""Find the decisions that changed after someone was shown a model's answer."""

from typing import NamedTuple

from annotations.access.blindness import decided_items
from annotations.access.log import prediction_views
from annotations.access.viewer import Viewer
from annotations.models import VERDICT
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.storage import answers_read


class Influence(NamedTuple):
    """Candidate ids, among the decided items."""

    seen: set[int]
    # The decision is no longer the one that stood when a model's answer was first seen.
    changed: set[int]
    # There was no decision then.
    first_decided: set[int]


def influence_of(viewer: Viewer) -> Influence:
    study = viewer.study
    seen = prediction_views(study).filter(candidate__in=decided_items(viewer)).order_by("-seen_at", "-id")
    rows = seen.values_list("candidate_id", "decision__verdict", f"candidate__{VERDICT}")
    earliest = {id: (then, now) for id, then, now in rows}
    answers, codebook = answers_read(id for pair in earliest.values() for id in pair), codebook_of(study)

    def was_changed(then_id: int, now_id: int) -> bool:
        # Labels in a dimension that was asked later change nothing.
        then, now = answers[then_id], answers[now_id]
        is_extended = (
            then.bugs
            and len(then.bugs) == len(now.bugs)
            and then.added_to(now) == now
            and then.agrees_with(now.only(*then.keys), codebook)
        )
        return not (is_extended or then.agrees_with(now, codebook))

    changed = {id for id, (then, now) in earliest.items() if then and was_changed(then, now)}
    return Influence(set(earliest), changed, {id for id, (then, _) in earliest.items() if not then})
