"""Keys for rows that are parts of an item: those of several columns, and those that only number the rows."""

from collections.abc import Sequence
from urllib.parse import quote

from annotations.spreadsheets.imports.names import loose_key
from bugstudy.errors import Refusal
from scrapers.items.references import LONGEST_LINK, Reference
from scrapers.models import item_link


def whole_name(reference: Reference) -> str:
    """The item's link, or else its key."""
    link = item_link(*reference)
    return link.partition("#")[0] or reference.url


def key_with_parts(reference: Reference, parts: Sequence[str]) -> Reference:
    """The key of an item that the cells of further columns name. A link still leads to the page that it is about."""
    name = whole_name(reference)
    if "://" in name:
        key = f"{name}#row-key-{'/'.join(quote(loose_key(part), safe='') for part in parts)}"
    else:
        key = " / ".join([name, *(loose_key(part).replace("/", "//") for part in parts)])
    if len(key.encode()) > LONGEST_LINK:
        raise Refusal("the cells of the key are too long to name an item. Choose columns with shorter values.")
    return Reference("key", url=key)


def numbered_key(name: str, number: int, sheet: str = "") -> Reference:
    """The key of one of the rows that give this name. Rows that give none are counted in their sheet."""
    if not name:
        return Reference("key", url=f"{sheet} row {number}".strip())
    return Reference("key", url=f"{name}#row-{number}" if "://" in name else f"{name} ({number})")
