"""Tables as LaTeX floats, which need only booktabs and fit a paper of one column or two."""

import re
import unicodedata
from collections.abc import Iterable

from bugstudy.analysis.latex_layout import (
    COLUMN_WIDTH,
    HANGING_INDENT,
    LEADING,
    PAGE_HEIGHT,
    TIGHT,
    Grid,
    Layout,
    key_text,
    laid_out,
    text_height,
)
from bugstudy.analysis.line_breaks import printable
from bugstudy.analysis.table import TOTAL, Table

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
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "−": "$-$",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# pdfLaTeX has these only as mathematics. In a Greek word they stay letters.
GREEK_SYMBOL = re.compile(r"(?<![Ͱ-Ͽ])[αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ](?![Ͱ-Ͽ])")
# LaTeX stops with an error where too many floats wait for a page.
MOST_WAITING_FLOATS = 16
LONGEST_WORD = 16


def _greek_symbol(found: re.Match[str]) -> str:
    name = unicodedata.name(found[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.title() if found[0].isupper() else name.lower()}$"


def latex_escape(text: str) -> str:
    text = "".join(LATEX_SIGNS.get(sign, sign) for sign in re.sub(r"-(?=-)", "-\0", printable(text)))
    text = GREEK_SYMBOL.sub(_greek_symbol, text)
    # "--flag" must not become a dash, and a straight quote opens after a space.
    return re.sub(r'(^|[ (])"', r"\1``", text.replace("\0", "{}")).replace('"', "''")


def _prose(text: str) -> str:
    """TeX does not hyphenate a repository's name or a path, so long words get places to break."""

    def breakable(word: str) -> str:
        parts = re.findall(rf"[^/_]{{1,{LONGEST_WORD}}}[/_]?|[/_]", word) if len(word) > LONGEST_WORD else [word]
        return r"\allowbreak{}".join(map(latex_escape, parts))

    return " ".join(map(breakable, printable(text).split(" ")))


def _type_size(size: float) -> str:
    """Not relative to the paper's own type, since the widths were reckoned for this size."""
    return rf"\fontsize{{{size:g}}}{{{size * LEADING:g}}}\selectfont"


def _stack(lines: list[str], anchor: str, side: str, indent: str = "") -> str:
    if len(lines) == 1:
        return re.sub(r"^-(?=\d)", "$-$", latex_escape(lines[0]))
    stacked = rf"\\{indent}".join(map(latex_escape, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"


def _tabular(layout: Layout) -> list[str]:
    grid, indent = layout.grid, rf"\hspace*{{{HANGING_INDENT}pt}}"

    def row(name: str, cells: list[list[str]], anchor: str) -> str:
        first = _stack(layout.name_lines(name), anchor, "l", indent)
        return " & ".join([first, *(_stack(lines, anchor, "r") for lines in cells)]) + r" \\"

    body: list[str] = []
    for name, cells in zip(grid.names, layout.cells, strict=True):
        body += [r"\midrule"] if name == TOTAL and body else []
        body.append(row(name, cells, "t"))
    return [
        rf"{_type_size(layout.size)}\setlength{{\tabcolsep}}{{{layout.gap:g}pt}}",
        rf"\begin{{tabular}}{{@{{}}l{'r' * len(grid.columns)}@{{}}}}",
        r"\toprule",
        row(grid.corner, layout.headings, "b"),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _note(text: str) -> str:
    return rf"\par\smallskip{{{_type_size(TIGHT[0])} {_prose(text)}\par}}"


def _floats(table: Table) -> list[str]:
    names, columns = list(map(printable, table.rows)), list(map(printable, table.columns))
    cells = [list(map(printable, table.texts(name))) for name in table.rows]
    notes, after = printable(" ".join(table.all_notes)), ""
    if text_height(notes, COLUMN_WIDTH, TIGHT[0]) > PAGE_HEIGHT / 3:
        # A float cannot run over to the next page, as text can.
        notes, after = table.caveat, f"Notes on the table of {table.title}: {notes}"
    label = re.sub(r"[^A-Za-z0-9_.-]", lambda sign: f"u{ord(sign[0]):x}", table.id)
    layouts = laid_out(Grid(printable(table.corner), columns, names, cells, {}), table.title, notes)
    floats = []
    for number, layout in enumerate(layouts):
        kind, places = ("table*", "tp") if layout.is_wide else ("table", "htbp")
        caption = [rf"\caption{{{_prose(table.title)}}}", rf"\label{{tab:{label}}}"]
        if number:
            caption = [r"\addtocounter{table}{-1}", rf"\caption{{{_prose(table.title)} (continued)}}"]
        below = f"{key_text(layout.grid)} {notes if layout is layouts[-1] else table.caveat}".strip()
        lines = [rf"\begin{{{kind}}}[{places}]", r"\centering", *caption, *_tabular(layout)]
        floats.append("\n".join([*lines, *([_note(below)] if below else []), rf"\end{{{kind}}}", ""]))
    if after:
        floats[-1] += rf"{{\raggedright{_note(after)}}}" + "\n"
    return floats


def to_latex(tables: Iterable[Table]) -> str:
    """Floats to `\\input` into a paper."""
    floats = [each for table in tables for each in _floats(table)]
    pages = (
        "\n".join(floats[start : start + MOST_WAITING_FLOATS]) for start in range(0, len(floats), MOST_WAITING_FLOATS)
    )
    return "% Needs \\usepackage{booktabs}.\n" + "\n\\clearpage\n".join(pages)
