"""One item's evidence as a model reads it, cut to a budget. Nothing here reads a label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Left, Length

from annotations.holdings.visibility import is_private, links_seen
from annotations.models import CandidateQuerySet, Study
from scrapers.items.paths import path_matcher
from scrapers.models import ChangedFile, Comment, Item, ItemLink

is_beside_the_source = path_matcher(["tests", "docs", "ci"])
# In the order in which they get what the others leave, each with the share of the budget that it is sure of.
SHARES = {
    "Description": 0.2,
    "Source patches": 0.5,
    "Issues that it closes": 0.1,
    "Changed files": 0.1,
    "Discussion": 0.1,
    "Other patches": 0.0,
}
LONGEST_TITLE = 500
SHORTEST_PIECE = 400
MOST_PIECES = 100
CUT = "\n[cut]"


@dataclass(frozen=True)
class Prompt:
    text: str
    cuts: list[str]
    is_private: bool


@dataclass(frozen=True)
class _Piece:
    # It may be only the start of the whole.
    text: str
    length: int


def with_evidence(candidates: CandidateQuerySet) -> CandidateQuerySet:
    """Those with anything to read, which a spreadsheet's stubs lack until a scrape."""
    has_files = Exists(ChangedFile.objects.filter(item=OuterRef("item")))
    return candidates.filter(~Q(item__title="") | ~Q(item__body="") | has_files)


def prompt_of(study: Study, candidate_id: int, *, budget: int, sends_private: bool) -> Prompt:
    """`budget` is in characters, and does not count the title and headings."""
    own = study.candidates.filter(id=candidate_id)
    items = Item.objects.select_related("repository").defer("body")
    items = items.annotate(head=Left("body", budget), size=Length("body"))
    item = items.get(id__in=own.values("item"))
    closed = links_seen(study).filter(source=item.original_id or item.id, kind=ItemLink.Kind.CLOSES)
    issues = list(items.filter(id__in=closed.values("target")).order_by("id")[:MOST_PIECES])
    private = set(Item.objects.filter(is_private(""), id__in=[each.id for each in (item, *issues)]))
    issues = [issue for issue in issues if sends_private or issue not in private]
    parts = {
        "Description": [_piece("", item.head, item.size)] if item.size else [],
        "Issues that it closes": [_piece(f"{each.title}\n", each.head, each.size) for each in issues],
        "Discussion": _discussion(item, budget),
        **_changes(item, budget),
    }
    lengths = {name: sum(piece.length for piece in pieces) for name, pieces in parts.items()}
    allowed = _allowances(lengths, budget)
    lines, cuts = [f"{item.get_kind_display()} {item}", f"Title: {item.title[:LONGEST_TITLE]}"], []
    lines += [f"Tracker's labels: {', '.join(map(str, item.labels))[:LONGEST_TITLE]}"] if item.labels else []
    for name, pieces in parts.items():
        texts, kept = _fitted(pieces, allowed[name])
        lines += [f"\n## {name}", *texts] if texts else []
        if kept < lengths[name]:
            cuts.append(f"{name}: {kept:,} of {lengths[name]:,} characters were sent.")
    lines += ["\n## Left out for length", *cuts] if cuts else []
    # The evidence must not be able to close its own frame.
    text = re.sub(r"(?i)<(?=\s*/?\s*evidence)", "&lt;", "\n".join(lines))
    return Prompt(f"<evidence>\n{text}\n</evidence>", cuts, not private.isdisjoint([item, *issues]))


def _piece(heading: str, head: str | None, size: int | None) -> _Piece:
    return _Piece(heading + (head or ""), len(heading) + (size or 0))


def _discussion(item: Item, budget: int) -> list[_Piece]:
    """Without anyone's name."""
    comments = (
        Comment.objects.filter(item=item.id).exclude(body="").order_by(F("created_at").asc(nulls_last=True), "id")
    )
    heads = comments.values_list("author", Left("body", budget), Length("body"))
    pieces = [_piece("Author: " if by == item.author else "Other: ", *rest) for by, *rest in heads[:MOST_PIECES]]
    if len(pieces) == MOST_PIECES:
        pieces += [_Piece("", size) for size in comments.values_list(Length("body"), flat=True)[MOST_PIECES:]]
    return pieces


def _changes(item: Item, budget: int) -> dict[str, list[_Piece]]:
    files = ChangedFile.objects.filter(item=item.id).order_by("id")
    listed = sorted(
        files.values_list("id", "filename", "status", Length("patch")), key=lambda row: is_beside_the_source(row[1])
    )
    patched = [row for row in listed if row[3]]
    first = files.filter(id__in=[row[0] for row in patched[:MOST_PIECES]])
    heads = dict(first.values_list("id", Left("patch", budget)))
    paths = "\n".join(f"{filename} ({status})" for _, filename, status, _ in listed)
    parts = {"Changed files": [_piece(paths, "", 0)] if paths else [], "Source patches": [], "Other patches": []}
    for id, filename, _, size in patched:
        piece = _piece(f"--- {filename}\n", heads[id], size) if id in heads else _Piece("", size)
        parts["Other patches" if is_beside_the_source(filename) else "Source patches"].append(piece)
    return parts


def _allowances(lengths: dict[str, int], budget: int) -> dict[str, int]:
    allowed = {name: min(lengths[name], int(share * budget)) for name, share in SHARES.items()}
    for name in SHARES:
        allowed[name] = min(lengths[name], allowed[name] + budget - sum(allowed.values()))
    return allowed


def _fitted(pieces: Sequence[_Piece], allowed: int) -> tuple[list[str], int]:
    """Short pieces stay whole and long ones share the rest, so that one generated file does not crowd out the fix."""
    kept: list[_Piece] = []
    least = 0
    for piece in pieces:
        least += min(piece.length, SHORTEST_PIECE)
        if not allowed or not piece.text or (kept and least > allowed):
            break
        kept.append(piece)
    room, left = {}, allowed
    for done, place in enumerate(sorted(range(len(kept)), key=lambda place: kept[place].length)):
        room[place] = min(len(kept[place].text), left // (len(kept) - done))
        left -= room[place]
    texts = [each.text[: room[place]] + (CUT if room[place] < each.length else "") for place, each in enumerate(kept)]
    return texts, allowed - left
