"""What a row's look says of it: hidden, struck through, coloured, or wider than the others."""

from collections import Counter
from collections.abc import Collection

from annotations.spreadsheets.imports.interpreting.headers import Table
from annotations.spreadsheets.imports.interpreting.items import LeftOut
from annotations.spreadsheets.imports.mapping import Mapping
from annotations.spreadsheets.imports.names import loose_key
from annotations.spreadsheets.imports.plans import Plan
from annotations.spreadsheets.imports.remedies import remedy
from annotations.spreadsheets.imports.reports import Place, places_named
from bugstudy.errors import Question, Refusal

COLOURED = "coloured, and read like any other row."
MENDING = "Put quotes around a cell that holds the separator, or give every column a heading."


class Looks:
    def __init__(self, table: Table, mapping: Mapping, plan: Plan, labels: set[int], names: set[int]) -> None:
        """`labels` are the columns of labels, and `names` those that name the item."""
        self.table, self.mapping, self.plan, self.labels, self.names = table, mapping, plan, labels, names
        self.is_delimited = table.sheet.is_delimited
        # Some programs end every row but the header with a separator.
        widths = Counter(len(cells) for _, cells in table.sample)
        is_padded = all(width > table.header_width for width in widths)
        self.usual_width = min(widths, default=0) if is_padded else table.header_width
        self.is_ragged = self.is_delimited and self.usual_width in widths
        even = [cells for _, cells in table.sample if len(cells) == self.usual_width]
        read = labels | {table.column(column).index for column, _ in mapping.only}
        self.usual = {index: {loose_key(cells[index]) for cells in even if index < len(cells)} for index in read}

    def width_check(self, cells: list[str], width: int, place: Place) -> None:
        """A separator inside a cell moves the cells after it. A spare one at the end of a row does no harm."""
        header_width = self.table.header_width
        if not self.is_delimited or width <= header_width or self.mapping.uneven == "read":
            return
        is_harmless = width <= self.usual_width or all(
            loose_key(cells[index]) in usual - {""} for index, usual in self.usual.items()
        )
        if is_harmless and not any(map(str.strip, cells[header_width:])):
            return
        if self.mapping.uneven == "skip":
            raise LeftOut("it has a cell too many.")
        where = places_named([place])
        cause = f"{where[0].upper()}{where[1:]}: it has {width} cells, and the header has {header_width}. {MENDING}"
        raise Refusal.asking(Question(cause, (remedy("uneven skip"), remedy("uneven read"))))

    def row_check(self, cells: list[str], width: int, used_width: int, place: Place) -> None:
        """Empties the labels that are struck through, where those are to be left out."""
        if self.is_ragged and width < min(used_width, self.usual_width) and self._has_shifted(cells[:width]):
            cause = "a cell too few, and the others seem to have shifted."
            self.settle("uneven", ("skip", "read"), cause, place)
        if place[1] in self.table.sheet.hidden_rows and any(cells[index].strip() for index in self.labels):
            self.settle("hidden", ("read", "skip"), "hidden in the sheet, perhaps only by a filter.", place)
        if not (struck := self.table.sheet.struck.get(place[1])) or self.mapping.struck == "read":
            return
        filled = {index for index in self.labels if cells[index].strip()}
        if not (filled and struck & (filled | self.names)):
            return
        if not self.mapping.struck:
            answers = remedy("struck skip"), remedy("struck read")
            self.plan.questions.add("struck through, which may mean that it does not count.", place, remedies=answers)
        if struck & self.names or filled <= struck:
            raise LeftOut("struck through.")
        self.plan.left_out.add("a label that is struck through. The rest of the row is read.", place)
        for index in struck & filled:
            cells[index] = ""

    def _has_shifted(self, cells: list[str]) -> bool:
        """Whether a short row has a label left of its column. Some programs merely drop a row's last empty cells."""
        return any(
            key in usual and key not in self.usual.get(place, ())
            for place, key in enumerate(map(loose_key, cells))
            for index, usual in self.usual.items()
            if key and index > place
        )

    def settle(self, field: str, answers: tuple[str, str], cause: str, place: Place) -> None:
        """Ask whether to read a doubtful row, or follow the answer in the mapping's field. The likelier comes first."""
        if not (answer := getattr(self.mapping, field)):
            self.plan.questions.add(cause, place, remedies=tuple(remedy(f"{field} {each}") for each in answers))
        if (answer or answers[0]) == "skip":
            raise LeftOut(cause)

    def colours_mention(self, places: Collection[Place]) -> None:
        """Colours mean too many things to ask about. Those of a third of the rows are taken for the sheet's design."""
        colours = self.table.sheet.colours
        counts = Counter(colour for _, number in places for colour in colours.get(number, ())) if colours else Counter()
        rare = {colour for colour, count in counts.items() if count == 1 or 3 * count < len(places)}
        if (
            len(places) > 1
            and rare
            and (coloured := [place for place in places if rare & colours.get(place[1], set())])
        ):
            self.plan.warnings.add(COLOURED, *coloured, remedies=(remedy("only"),))
