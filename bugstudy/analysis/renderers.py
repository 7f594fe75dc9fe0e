"""Tables as text, JSON, CSV, Markdown, LaTeX and XLSX. Names stay text in every one of them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from textwrap import wrap

from bugstudy.analysis.table import TOTAL, Table, Value

CONTENT_TYPES = {
    "text": "text/plain; charset=utf-8",
    "json": "application/json",
    "csv": "text/csv; charset=utf-8",
    "markdown": "text/markdown; charset=utf-8",
    "latex": "application/x-latex; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
EXTENSIONS = {"text": "txt", "json": "json", "csv": "csv", "markdown": "md", "latex": "tex", "xlsx": "xlsx"}

LATEX_SIGNS = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "–": "--",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≠": r"$\neq$",
    "−": "$-$",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# Characters in a line past which a table is too wide for a page, unless its headings are broken.
LATEX_WIDTH = 70


def printable(text: str) -> str:
    """One line, without the control characters that terminals obey and XML forbids."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+", " ", text)


def to_text(tables: Iterable[Table]) -> str:
    from rich.cells import cell_len

    blocks = []
    for table in tables:
        grid = [[table.corner, *table.columns], *([name, *table.texts(name)] for name in table.rows)]
        grid = [list(map(printable, row)) for row in grid]
        widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
        lines = []
        for name, *cells in grid:
            padded = (" " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True))
            lines.append("  ".join([name + " " * (widths[0] - cell_len(name)), *padded]))
        lines.insert(1, "  ".join("-" * width for width in widths))
        blocks.append([printable(f"{table.title} [{table.id}]"), *lines, *map(printable, table.notes)])
        provenance = table.provenance
    if blocks and provenance:
        blocks.append(list(map(printable, provenance)))
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def to_json(tables: Iterable[Table]) -> str:
    return json.dumps({table.id: table.to_json() for table in tables}, indent=1, allow_nan=False) + "\n"


def inert(name: str) -> str:
    """A spreadsheet would run a name that begins like a formula."""
    name = printable(name)
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) else name


def to_csv(tables: Iterable[Table]) -> str:
    """One table as a grid; several as one line a cell. There is no room for notes, but for the caveat."""
    tables = list(tables)
    caveat = f" ({tables[0].caveat})" if tables and tables[0].caveat else ""
    writer = csv.writer(output := io.StringIO(), lineterminator="\n")
    if len(tables) == 1:
        (table,) = tables
        writer.writerow(map(inert, [table.corner + caveat, *table.columns]))
        writer.writerows([inert(name), *table.texts(name, "")] for name in table.rows)
    else:
        writer.writerow(["table" + caveat, "row", "column", "value"])
        writer.writerows(
            [table.id, inert(name), inert(column), text]
            for table in tables
            for name in table.rows
            for column, text in zip(table.columns, table.texts(name, ""), strict=True)
        )
    return output.getvalue()


def markdown_escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&~$]|^[-+])", r"\\\1", printable(text))


def to_markdown(tables: Iterable[Table]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = []
    for table in tables:
        lines = [
            line(map(markdown_escape, [table.corner, *table.columns])),
            line([":--", *["--:"] * len(table.columns)]),
            *(line([markdown_escape(name), *table.texts(name)]) for name in table.rows),
        ]
        blocks += [f"### {markdown_escape(table.title)}", "\n".join(lines), markdown_escape(" ".join(table.all_notes))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def latex_escape(text: str) -> str:
    text = "".join(LATEX_SIGNS.get(sign, sign) for sign in re.sub(r"-(?=-)", "-\0", printable(text)))
    # "--flag" must not become a dash, and a straight quote opens after a space.
    return re.sub(r'(^|[ (])"', r"\1``", text.replace("\0", "{}")).replace('"', "''")


def _latex_table(table: Table) -> str:
    is_wide = max(map(len, [table.corner, *table.rows])) + sum(len(name) + 2 for name in table.columns) > LATEX_WIDTH

    def heading(name: str) -> str:
        parts = [latex_escape(part) for part in wrap(name, 9, break_long_words=False)] if is_wide else []
        return r"\shortstack[r]{" + r"\\".join(parts) + "}" if len(parts) > 1 else latex_escape(name)

    body: list[str] = []
    for name in table.rows:
        body += [r"\midrule"] if name == TOTAL and body else []
        cells = (re.sub(r"^-(?=\d)", "$-$", text) for text in table.texts(name, "--"))
        body.append(" & ".join([latex_escape(name), *cells]) + r" \\")
    notes = latex_escape(" ".join(table.all_notes))
    label = re.sub(r"[^A-Za-z0-9_.-]", lambda sign: f"u{ord(sign[0]):x}", table.id)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering" + (r"\footnotesize\setlength{\tabcolsep}{2.5pt}" if is_wide else ""),
        rf"\caption{{{latex_escape(table.title)}}}",
        rf"\label{{tab:{label}}}",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\toprule",
        " & ".join([latex_escape(table.corner), *map(heading, table.columns)]) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        *([rf"\par\smallskip{{\footnotesize {notes}\par}}"] if notes else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def to_latex(tables: Iterable[Table]) -> str:
    """Floats to `\\input` into a paper."""
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(map(_latex_table, tables))


def to_xlsx(tables: Iterable[Table]) -> bytes:
    """A sheet for each table, with its heading in the first row and its title and notes below it."""
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    for number, table in enumerate(tables, 1):
        # Excel allows 31 characters, and ignores their case.
        fits = len(table.id) <= 31 and table.id.casefold() not in map(str.casefold, workbook.sheetnames)
        sheet = workbook.create_sheet(table.id if fits else f"{table.id[:25]}~{number}")
        heading = [table.corner, *table.columns]
        grid: list[list[Value]] = [list(heading)]
        grid += [[name, *table.values(name)] for name in table.rows]
        grid += [[], [f"{table.title} [{table.id}]"]]
        grid += [[note] for note in table.all_notes]
        for row_number, row in enumerate(grid, 1):
            for column_number, value in enumerate(row, 1):
                cell = sheet.cell(row_number, column_number, printable(value) if isinstance(value, str) else value)
                if isinstance(value, str):
                    cell.data_type = "s"
                elif isinstance(value, float):
                    cell.number_format = "0." + "0" * table.decimals.get(heading[column_number - 1], 2)
                if row_number == 1 or row[0] == TOTAL:
                    cell.font = Font(bold=True)
        widths = [max(map(len, [table.corner, *table.rows])), *map(len, table.columns)]
        for column_number, width in enumerate(widths, 1):
            sheet.column_dimensions[get_column_letter(column_number)].width = min(max(width, 10) + 2, 60)
        sheet.freeze_panes = "B2"
    workbook.save(output := io.BytesIO())
    return output.getvalue()


TEXT_RENDERERS: dict[str, Callable[[Iterable[Table]], str]] = {
    "text": to_text,
    "json": to_json,
    "csv": to_csv,
    "markdown": to_markdown,
    "latex": to_latex,
}


def render_tables(tables: Iterable[Table], format: str) -> bytes:
    """`format` is a key of `CONTENT_TYPES`. Text is in UTF-8."""
    return to_xlsx(tables) if format == "xlsx" else TEXT_RENDERERS[format](tables).encode()
