"""A duplicate's bug counts under its original. These checks keep it from counting nowhere."""

from collections.abc import Callable, Collection, Iterator

from annotations.access.blindness import unblinded_candidates
from annotations.models import Candidate, CandidateQuerySet, Decision, Member
from annotations.verdicts.placeholders import item_behind
from bugstudy.errors import Refusal


def _originals(first_id: int, original_of: Callable[[int], int | None]) -> Iterator[int]:
    """The item, its original, that one's original and so on, each once."""
    seen: set[int] = set()
    current: int | None = first_id
    while current and current not in seen:
        yield current
        seen.add(current)
        current = original_of(current)


def decided_original(candidates: CandidateQuerySet, candidate_id: int) -> int | None:
    return candidates.filter(id=candidate_id).original_ids().first()


def duplicate_check(*, candidate_id: int, original_id: int, original_of: Callable[[int], int | None]) -> None:
    """`original_of` must tell only what the person who is answering may know."""
    original = Candidate.objects.select_related("item__repository").get(id=original_id)
    if candidate_id in _originals(original_id, original_of):
        raise Refusal(
            f"{original.item} already counts as a duplicate of this item, so the bug would count nowhere. "
            "Label the bug here, or change that item first."
        )
    if not original.is_selected:
        raise Refusal(f"{original.item} is left out of the findings, so the bug would count nowhere. Label it here.")


def duplicates_that_lose_their_bug(decided_ids: Collection[int]) -> list[int]:
    """After these items were decided: the duplicates that lead round in a circle, or to an excluded item.

    Each rater's answers can be sound, and their decisions together still lose a bug.
    """
    everything = Candidate.objects.all()
    own = everything.filter(id__in=decided_ids).duplicates().exclude(decision__origin=Decision.Origin.ADJUDICATION)
    lost = []
    for candidate_id in (own | everything.duplicates_of(decided_ids)).undisputed().values_list("id", flat=True):
        *_, last_id = _originals(candidate_id, lambda other_id: decided_original(everything, other_id))
        lost += [candidate_id] if everything.filter(id=last_id).without_bugs().exists() else []
    return lost


def duplicates_not_counted_yet(member: Member) -> CandidateQuerySet:
    """Duplicates whose original has no decision, or has left the study without a merged twin that holds a bug."""
    known = unblinded_candidates(member)
    uncounted = known.filter(is_selected=False) | known.undecided()
    merged = known.filter(is_merged_away=True, id__in=known.selected().original_ids())
    with_bugs = known.selected().with_bugs()
    counted = [
        twin.id for twin in merged.select_related("item") if with_bugs.filter(item=item_behind(twin.item)).exists()
    ]
    return known.selected().duplicates_of(uncounted.exclude(id__in=counted))
