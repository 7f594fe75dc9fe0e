"""Where a merge left a study with one item twice, the spare candidate keeps its history on a placeholder item."""

from contextlib import suppress

from django.db.models import ProtectedError

from annotations.evidence.lookup import items_find, references_unify
from annotations.models import Candidate
from bugstudy.errors import Refusal
from scrapers.items.references import reference_parse
from scrapers.models import Item


def put_aside(spare: Candidate, kept: Item, absorbed: Item) -> None:
    try:
        Candidate.objects.filter(id=spare.id).delete()
    except ProtectedError:
        note = f"This is the same item as {kept}, and is counted there."
        # A study holds an item once, so what hangs on this candidate needs a placeholder.
        placeholder = Item.objects.create(
            held_by=spare.study_id,
            kind=Item.Kind.LINK,
            url=f"{absorbed.link}#merged-{spare.id}",
            title=absorbed.title or kept.title,
            body=absorbed.body or kept.body,
            withheld=[note],
        )
        Candidate.objects.filter(id=spare.id).update(
            item=placeholder, is_selected=False, is_merged_away=True, matched=None, reason=note
        )


def item_behind(placeholder: Item) -> int | None:
    """The id of the item that it was merged into. Its link leads there by a former name or a short hash."""
    with suppress(Refusal):
        references = references_unify(placeholder.held_by, [reference_parse(placeholder.url)])
        return next(iter(items_find(placeholder.held_by, references).values()), None)
    return None
