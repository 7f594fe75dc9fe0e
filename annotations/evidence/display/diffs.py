"""Show a patch, or what is left of one: review comments quote hunks that stop half way."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby, pairwise
from os.path import commonprefix

from django.utils.safestring import SafeString, mark_safe

from annotations.evidence.display.effort import Effort
from annotations.evidence.display.syntax import coloured_lines, lexer_for_file, pieces_html

HUNK_HEAD = re.compile(r"@@ -(\d{1,12})(?:,\d+)? \+(\d{1,12})(?:,\d+)? @@")
LONGEST_SHOWN_LINE = 2_000
PAGE_LINES = 1_000
# A few times what colouring ordinary code takes.
SECONDS_A_DIFF, SECONDS_A_LINE = 0.05, 0.0005
PAGE_CHARACTERS = 150_000

# Whether on the old side, and the line's number there.
Place = tuple[bool, int]


@dataclass(slots=True)
class Line:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


def patch_lines(patch: str, most: int | None = None) -> list[Line]:
    lines, old, new = [], 1, 1
    # Not splitlines(): a form feed in the code does not end a line.
    for text in patch.removesuffix("\n").split("\n")[:most]:
        text = text.removesuffix("\r")
        if head := HUNK_HEAD.match(text):
            old, new = int(head[1]), int(head[2])
            lines.append(Line("hunk", text))
        elif text.startswith("\\"):
            lines.append(Line("hunk", text))
        elif text.startswith("+"):
            lines.append(Line("added", text[1:], new=new))
            new += 1
        elif text.startswith("-"):
            lines.append(Line("removed", text[1:], old=old))
            old += 1
        else:
            lines.append(Line("same", text.removeprefix(" "), old, new))
            old, new = old + 1, new + 1
    return lines


def page_of(lines: Sequence[Line], start: int) -> Sequence[Line]:
    size = 0
    for count, line in enumerate(lines[start : start + PAGE_LINES], 1):
        size += min(len(line.text), LONGEST_SHOWN_LINE)
        if size > PAGE_CHARACTERS:
            return lines[start : start + count]
    return lines[start : start + PAGE_LINES]


def diff_html(
    lines: Sequence[Line], filename: str, *, colours: bool, comments: Mapping[Place, str] | None = None
) -> SafeString:
    """`comments` are HTML to put under their lines."""
    lexer = lexer_for_file(filename) if colours else None
    effort = Effort(SECONDS_A_DIFF + SECONDS_A_LINE * len(lines))
    rows = []
    for is_head, run in groupby(lines, lambda line: line.kind == "hunk"):
        if is_head:
            rows += [f'<div class="hunk">{escape(line.text[:LONGEST_SHOWN_LINE])}</div>' for line in run]
            continue
        hunk = list(run)
        changes = _changes(hunk) if colours else {}
        texts = [line.text[:LONGEST_SHOWN_LINE] for line in hunk]
        for index, (line, pieces) in enumerate(zip(hunk, coloured_lines(texts, lexer, effort), strict=True)):
            code = pieces_html(pieces, changes.get(index, range(0)))
            if (cut := len(line.text) - LONGEST_SHOWN_LINE) > 0:
                code += f' <span class="badge">{cut:,} more characters in the raw patch</span>'
            numbers = f'data-old="{line.old or ""}" data-new="{line.new or ""}"'
            rows.append(f'<div class="line {line.kind}"><i {numbers}></i><code>{code}</code></div>')
            if comments:
                rows += [comments.get(place, "") for place in ((True, line.old or 0), (False, line.new or 0))]
    return mark_safe("".join(rows))


def _changes(hunk: Sequence[Line]) -> dict[int, range]:
    """Where as many lines were added as removed, the part of each that differs from its partner."""
    changes: dict[int, range] = {}
    runs = [list(run) for _, run in groupby(range(len(hunk)), lambda index: hunk[index].kind)]
    for removed, added in pairwise(runs):
        if (hunk[removed[0]].kind, hunk[added[0]].kind) != ("removed", "added") or len(removed) != len(added):
            continue
        for pair in zip(removed, added, strict=True):
            texts = [hunk[index].text[:LONGEST_SHOWN_LINE] for index in pair]
            start = len(commonprefix(texts))  # noqa: RUF071
            end = len(commonprefix([text[start:][::-1] for text in texts]))  # noqa: RUF071
            if texts[0][:start].strip() or end > 1:
                changes |= {index: range(start, len(text) - end) for index, text in zip(pair, texts, strict=True)}
    return changes
