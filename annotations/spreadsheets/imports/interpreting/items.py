"""Find the item that a row names."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise

from annotations.spreadsheets.imports.cells import ERROR_VALUE, PLACEHOLDER
from annotations.spreadsheets.imports.formats.sheets import Linked, Uncomputed
from annotations.spreadsheets.imports.interpreting.headers import Table
from annotations.spreadsheets.imports.interpreting.proposals import column_named, number_twin
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.names import loose_key, tidy
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.reports import Place
from bugstudy.errors import Refusal
from scrapers.items.references import LONGEST_LINK, Reference, reference_find, repository_in
from scrapers.models import item_link

LINK_FORMULA = re.compile(r'=HYPERLINK\("([^"]+)".*', re.I)
LINK_IN_TEXT = re.compile(r"https?://[^\s,;|()<>\"]+")
REPOSITORY_PAGE = re.compile(
    r"https?://(www\.)?github\.com/[^/]+/[^/]+($|/(blob|tree|issues|pulls?|commits?|compare)\b)"
)
# Such as a bracket that was copied with the link.
STRAY_END = re.compile(r"(?<=[0-9a-f])[)\]>'\"*:!。、]+[.,;]?$")
TWO_NUMBERS = re.compile(r"\s*#?[0-9]{3}[, ][0-9]{3}\s*")
# One word with a digit in it, as KILN-7, CVE-2099-1 or kiln#7, or a word and a number.
KEY = re.compile(r"[^\s%]*[0-9][^\s%]*|[^\W\d]+ #?[0-9]+")
# Keys that name their own project.
WHOLE_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]+-[0-9]+(-[0-9]+)?|[\w.-]+[#@]\w+")
IN_REPOSITORY = re.compile(r"([\w.-]+) ?(#[0-9]+|@[0-9a-fA-F]{7,})")
# A link that a narrow column or a PDF has wrapped.
BROKEN_LINK = re.compile(r"https?://\S+(?<![0-9])(\r?\n *(?!https?:)\S+)+|https?://\S+/ [0-9]+\S*")


class NoItem(Refusal):
    """The row is left out. The message says why."""


class ItemReader:
    def __init__(self, table: Table, mapping: Mapping, plan: Plan) -> None:
        self.plan = plan
        self.column = table.column(mapping.item)
        self.project_index = table.column(mapping.project).index if mapping.project else None
        sample = [tidy(cell) for cell in table.values(self.column)]
        # Among links, numbers or keys, other text is a remark. In a column of names, each name is an item.
        named = sum(
            "://" in cell or bool(KEY.fullmatch(cell)) or all(map(reference_find, cell.replace(",", " ").split()))
            for cell in sample
        )
        named += sum(isinstance(cell, Linked) for cell in table.values(self.column))
        self.takes_any_text = 2 * named < len(sample)
        is_column = bool(mapping.repository and table.matches(mapping.repository))
        self.repository_index = table.column(mapping.repository).index if is_column else None
        self.repository = None if is_column else repository_in(mapping.repository)
        self.twin = None if plan.draft.is_export else number_twin(table, self.column)
        kind = column_named(table, "kind") if plan.draft.is_export else ""
        self.kind_index = table.column(kind).index if kind else None
        given = self.column.index, self.repository_index, self.kind_index
        self.indexes = {index for index in given if index is not None}
        self.names_issues = "issue" in self.column.heading.lower()
        self.counts_rows = self._counts_rows(table)
        if self.counts_rows:
            plan.warnings.add(f"{self.column.name!r} only numbers the rows, so the links behind it are the items.")

    def _counts_rows(self, table: Table) -> bool:
        """Whether the cells show 1, 2, 3 and so on, over links to other numbers."""
        cells = [cell for cell in table.values(self.column) if isinstance(cell, Linked)]
        pairs = [(reference_find(cell), reference_find(cell.link)) for cell in cells]
        numbered = [(shown.number, link) for shown, link in pairs if shown and shown.number and link]
        steps = sum(after[0] == before[0] + 1 for before, after in pairwise(numbered))
        others = {link for number, link in numbered if number != link.number}
        return min(steps, len(others)) > max(len(numbered) / 2, 1)

    def read(self, cells: list[str], place: Place) -> tuple[Reference, bool]:
        """The item, and whether the row gives no more than a number or key, as a row of totals might."""
        cell = cells[self.column.index]
        kind = "" if self.kind_index is None else cells[self.kind_index]
        if kind in ("link", "finding", "key") and 0 < len(cell.encode()) <= LONGEST_LINK:
            return Reference(kind, url=cell), False
        reference = self._named(cell, place) or self._linked_nearby(cell, cells, place)
        if reference is None:
            return self._keyed(cell, cells), True
        if reference.url and (bare := reference_find(STRAY_END.sub("", reference.url))) and bare.repository:
            reference = bare
        if reference.url and REPOSITORY_PAGE.match(reference.url):
            self.plan.warnings.add("the link is to GitHub, but to no pull request, issue or commit.", place)
        if self.twin and self.twin.index < len(cells):
            twin = reference_find(cells[self.twin.index])
            if twin and twin.number and reference.number and twin.number != reference.number:
                message = f"{self.twin.name} is {twin.number}, but the link is to {reference}. The link is used."
                self.plan.warnings.add(message, place)
        if reference.repository or reference.url:
            return reference, False
        if TWO_NUMBERS.fullmatch(cell):
            self.plan.warnings.add("the item is read as one number. If it is two, give each its own row.", place)
        if self.names_issues and reference.number:
            reference = reference._replace(kind="issue")
        return self._placed(reference, cells, place), bool(reference.number)

    def _keyed(self, cell: str, cells: list[str]) -> Reference:
        """For a cell that holds no link, number or hash."""
        text = tidy(unicodedata.normalize("NFKC", cell))
        if type(cell) is Uncomputed:
            raise NoItem(f"{self.column.name} is a formula with no saved result. Open and save the workbook.")
        if not text or PLACEHOLDER.fullmatch(text) or ERROR_VALUE.fullmatch(text) or self.plan.draft.is_missing(text):
            raise NoItem(f"no item in {self.column.name!r}.")
        if loose_key(text) == loose_key(self.column.heading):
            raise NoItem("it repeats the header.")
        if len(text.encode()) > LONGEST_LINK - 300:
            raise NoItem(f"{self.column.name} is too long to name an item.")
        home = self._cell(cells, self.repository_index)
        is_beside_a_link = (link := reference_find(home)) and link.repository
        if "://" in text or not (KEY.fullmatch(text) or (self.takes_any_text and not is_beside_a_link)):
            raise NoItem(f"{text[:100]!r} is not a link, number, hash or key.")
        if found := IN_REPOSITORY.fullmatch(text):
            repository = self.plan.short_names.get(loose_key(found[1]))
            return (repository and reference_find(repository + found[2])) or Reference("key", url=found[1] + found[2])
        return Reference("key", url=text) if WHOLE_KEY.fullmatch(text) else self._own(f"#{text}", cells)

    def _own(self, key: str, cells: list[str]) -> Reference:
        """A key of the study's own, given with # or @ before it. Two projects may well use the same."""
        home = self._cell(cells, self.repository_index) or self._cell(cells, self.project_index)
        return Reference("key", url=(repository_in(home) or home[:200]) + key if home else key[1:])

    @staticmethod
    def _cell(cells: list[str], index: int | None) -> str:
        return "" if index is None else tidy(cells[index])

    def _named(self, cell: str, place: Place) -> Reference | None:
        if ("\n" in cell or "/ " in cell) and BROKEN_LINK.fullmatch(cell.strip()):
            return reference_find("".join(cell.split()))
        if cell[:1] == "=" and (formula := LINK_FORMULA.fullmatch(cell)):
            return reference_find(formula[1])
        shown = reference_find(cell if cell.isascii() else tidy(unicodedata.normalize("NFKC", cell)))
        hidden = reference_find(cell.link) if hasattr(cell, "link") else None
        if not (shown and hidden):
            if shown and self.counts_rows and not (shown.repository or shown.url):
                raise NoItem("it has no link behind its number, as the other rows have.")
            return shown or hidden
        if not (shown.repository or shown.url):
            return hidden if self.counts_rows else self._with_link(shown, hidden, place)
        if str(shown).lower() != str(hidden).lower():
            self.plan.warnings.add(f"the cell shows {shown}, but links to {hidden}. What it shows is used.", place)
        return shown

    def _linked_nearby(self, cell: str, cells: list[str], place: Place) -> Reference | None:
        """For a cell that is no item by itself: its first link, number or hash, or the link beside a key like OPT-9."""
        if (link := LINK_IN_TEXT.search(cell)) and (reference := reference_find(link[0].rstrip(".:"))):
            self.plan.warnings.add(f"the cell holds more than a link. The item is its first, {reference}.", place)
            return reference
        parts = re.split(r"\s*[,;\n]\s*", cell.strip(" ,;\n")) if len(cell) <= LONGEST_LINK else []
        if parts and all(references := list(map(reference_find, parts))):
            if parts[1:]:
                self.plan.warnings.add(f"the cell names several items. The item is its first, {parts[0]}.", place)
            return references[0]
        beside = "" if self.repository_index is None else cells[self.repository_index]
        reference = reference_find(beside)
        if reference and (reference.url or reference.repository) and not REPOSITORY_PAGE.match(reference.url):
            return reference if cell.strip().lower() in beside.lower() else None
        return None

    def _with_link(self, bare: Reference, link: Reference, place: Place) -> Reference:
        """A number or hash with a link beside or behind it. Copying a row keeps its link, so the number wins."""
        if link.url:
            repository = repository_in(link.url)
            return bare._replace(repository=repository) if repository else link
        if (bare.number and bare.number == link.number) or (bare.commit and link.commit.startswith(bare.commit)):
            return link
        named = bare._replace(repository=link.repository, kind=link.kind if bare.number and link.number else bare.kind)
        if bare.number or link.commit:
            self.plan.warnings.add(f"the row names {named}, but its link is to {link}. {named} is used.", place)
        return named

    def _placed(self, bare: Reference, cells: list[str], place: Place) -> Reference:
        if self.repository_index is None:
            if self.repository:
                return bare._replace(repository=self.repository)
            self.plan.lacks_repository = True
            return self._own(_key_of(bare), cells)
        cell = cells[self.repository_index]
        text = tidy(getattr(cell, "link", cell) if not repository_in(cell) else cell)
        if (link := reference_find(text)) and (link.repository or link.url):
            if link.url and not repository_in(link.url) and str(bare.number or bare.commit) not in link.url:
                raise NoItem(f"{text[:100]!r} is neither on GitHub nor the page of this item. Give the item's link.")
            return self._with_link(bare, link, place)
        if repository := repository_in(text) or self.plan.short_names.get(loose_key(text)):
            return bare._replace(repository=repository)
        if not text:
            raise NoItem("no repository.")
        return self._own(_key_of(bare), cells)

    def original(self, cell: str, duplicate: Reference, cells: list[str]) -> Reference | None:
        """The item that this row's duplicates."""
        if not cell.strip():
            return None
        original = reference_find(getattr(cell, "link", cell), duplicate.repository)
        if self.plan.draft.is_export and len(cell.encode()) <= LONGEST_LINK:
            if not cell.lower().startswith(("http://", "https://")):
                return Reference("finding" if cell.startswith("tvmfuzz:") else "key", url=cell)
            return original if original and original.repository else Reference("link", url=cell)
        if original:
            return original if original.repository or original.url else self._own(_key_of(original), cells)
        try:
            return self._keyed(cell, cells)
        except NoItem:
            raise Refusal(f"{cell[:100]!r} does not name the item that this one duplicates. Give its link.") from None


def _key_of(bare: Reference) -> str:
    """A long number looks like a hash."""
    return f"@{bare.commit}" if bare.commit and not bare.commit.isdecimal() else f"#{bare.number or bare.commit}"


class RowItems:
    """Makes every row an item. Those that name the same are numbered, and so are those that name none."""

    def __init__(self, named: ItemReader | None, sheet: str) -> None:
        self.named, self.sheet = named, sheet
        self.counts: Counter[str] = Counter()

    def read(self, cells: list[str], place: Place) -> tuple[Reference, bool]:
        if self.named is None:
            self.counts[""] += 1
            return Reference("key", url=f"{self.sheet} row {self.counts['']}".strip()), True
        reference, is_bare = self.named.read(cells, place)
        name = item_link(*reference).partition("#")[0] or reference.url
        self.counts[name.casefold()] += 1
        count = self.counts[name.casefold()]
        # A link still leads to the page that the row is about.
        return Reference("key", url=f"{name} ({count})" if reference.kind == "key" else f"{name}#row-{count}"), is_bare
