"""Two states of one dimension, between which codes were merged or moved."""

from bugstudy.analysis.codebook import Code, Dimension


def recodings(earlier: Dimension, later: Dimension) -> list[str]:
    """Each merge or move, in words."""
    changes = []
    for code in earlier.walk():
        now = later.resolve(code.id)
        if now.id != code.id:
            changes.append(f"{code.name} was merged into {later.path_name(now.id)}")
        elif now.parent_id != (code.parent_id and later.resolve(code.parent_id).id):
            place = f"under {later.path_name(now.parent_id)}" if now.parent_id else "to the top level"
            changes.append(f"{code.name} was moved {place}")
    return changes


def earlier_condition(earlier: Dimension, later: Dimension, codes: list[Code]) -> str | None:
    """What picks, under the earlier codebook, the bugs that the later one counts under these codes."""
    ids = {code.id for code in earlier.walk() if set(codes) & set(later.path(code.id))}
    members = [code for code in earlier.walk() if code.id in ids]
    if all(child.id in ids for code in members for child in earlier.children(code.id)):
        kind, members = "code", [code for code in members if code.parent_id not in ids]
    else:
        kind = "only"
    return f"{kind}:{','.join(str(code.id) for code in members)}" if members else None
