"""The upload, and the mapping as the user confirms it."""

import hashlib
from typing import Any

from django import forms

from annotations.spreadsheets.imports.codes import Draft
from annotations.spreadsheets.imports.headers import Table, table_find
from annotations.spreadsheets.imports.mapping import USUAL_SEPARATORS, LabelColumn, Mapping
from annotations.spreadsheets.imports.proposals import mapping_completed, rater_in
from annotations.spreadsheets.imports.reading import is_export, sheet_fits, table_holding_all
from annotations.spreadsheets.imports.sheets import Sheet
from annotations.studies.presets import PAPER_PRESET
from bugstudy.errors import Refusal

# Each takes several of the 1,000 fields that Django accepts in a form.
MOST_SHEETS, MOST_COLUMNS = 60, 200
ENCODINGS = [
    ("", "UTF-8"),
    ("cp1252", "Windows-1252 (Excel's plain CSV in Western Europe and the Americas)"),
    ("utf-16", "UTF-16 (Excel's Unicode Text)"),
    ("cp1250", "Windows-1250 (Central Europe)"),
    ("cp1251", "Windows-1251 (Cyrillic)"),
    ("gb18030", "GB 18030 or GBK (Chinese)"),
    ("cp932", "Shift JIS (Japanese)"),
    ("cp949", "Windows-949 (Korean)"),
    ("mac_roman", "Mac Roman"),
]
# Roles that one column has, named as in Mapping; then those that any number have.
SINGLE_ROLES = {
    "item": "Item: link, number or hash",
    "repository": "Repository",
    "project": "Project",
    "rater": "Rater's name",
    "title": "Title",
    "body": "Evidence text",
    "note": "Note",
    "exclusion": "Reason for exclusion",
    "duplicate_of": "Duplicate of",
}
LABEL_ROLES = {"code": "Label: one code", "codes": "Label: several codes"}
FIELD_ROLES = {kind: f"Plain field: {kind}" for kind in ("text", "number", "date", "link")}


class UploadForm(forms.Form):
    file = forms.FileField(allow_empty_file=True, help_text="CSV, TSV, XLSX, JSON Lines or Parquet.")
    encoding = forms.ChoiceField(choices=ENCODINGS, required=False, help_text="Matters for text files only.")


class NewStudyUploadForm(UploadForm):
    name = forms.CharField(label="Name of the study", max_length=200, required=False, help_text="Default: the file's.")
    preset = forms.ChoiceField(
        label="Codebook",
        required=False,
        choices=[("", "Make it from the file's labels"), (PAPER_PRESET, "The deep learning compiler study's")],
    )


def tables_propose(tables: list[Table], draft: Draft) -> dict[str, str]:
    """The names of the sheets to read, each with its rater if it seems to be one's."""
    fitting = [table for table in tables if table.sample and sheet_fits(table, Mapping(), draft)]
    if not fitting:
        return {max(tables, key=lambda table: len(table.sample)).sheet.name: ""}
    kinds: dict[tuple[Any, ...], list[Table]] = {}
    for table in fitting:
        mapping = mapping_completed(Mapping(), table, draft)
        kinds.setdefault((mapping.item, mapping.labels), []).append(table)
    (item, _), alike = max(kinds.items(), key=lambda kind: sum(len(table.sample) for table in kind[1]))
    raters = {table.sheet.name: rater_in(table.sheet.name) for table in alike}
    if len(alike) > 1 and all(raters.values()):
        return raters
    if whole := table_holding_all(alike):
        return {whole.sheet.name: ""}
    first, second = (set(table.values(table.column(item))) for table in alike[:2])
    return {name: name if len(first & second) > len(first) / 2 else "" for name in raters}


class MappingForm(forms.Form):
    """Shows the columns of the first sheet that is ticked. The others must have the chosen ones too."""

    repository = forms.CharField(
        required=False, max_length=200, help_text="OWNER/NAME, for numbers or hashes with no column that says it."
    )
    only_column = forms.ChoiceField(required=False, label="Read only the rows where")
    only_value = forms.CharField(required=False, label="is")
    new_codes = forms.BooleanField(required=False, label="Add unknown dimensions and codes to the codebook")
    on_conflict = forms.ChoiceField(
        required=False,
        widget=forms.RadioSelect,
        label="Where the file differs from work done in the app",
        choices=[("keep", "Keep the app's, and import the rest"), ("overwrite", "Overwrite it with the file's")],
    )
    columns_shown = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, posted: dict[str, str] | None, sheets: list[Sheet], draft: Draft) -> None:
        draft.new_codes = True
        self.tables = [table for table in map(table_find, sheets[:MOST_SHEETS]) if table.sample]
        if not self.tables:
            raise Refusal("The file has no rows under a header, so it holds no labels.")
        data = dict(posted) if posted else self._sheet_data(draft)
        ticked = [table for place, table in enumerate(self.tables) if data.get(f"sheet-{place}")]
        self.table = (ticked or self.tables)[0]
        self.is_export = is_export(self.table)
        self.columns = [] if self.is_export else self.table.columns[:MOST_COLUMNS]
        shown = hashlib.sha256(repr([column.name for column in self.columns]).encode()).hexdigest()
        self.is_proposal = data.get("columns_shown") != shown
        if self.is_proposal:
            data |= self._column_data(draft) | {"columns_shown": shown, "only_column": ""}
        super().__init__(data)
        self._fields_add()

    def _sheet_data(self, draft: Draft) -> dict[str, str]:
        proposed = tables_propose(self.tables, draft)
        data = {} if draft.known else {"new_codes": "on"}
        for place, table in enumerate(self.tables):
            if table.sheet.name in proposed:
                data |= {f"sheet-{place}": "on", f"sheet-rater-{place}": proposed[table.sheet.name]}
        return data

    def _column_data(self, draft: Draft) -> dict[str, str]:
        mapping = mapping_completed(Mapping(), self.table, draft, bold=True)
        roles = {getattr(mapping, role): role for role in SINGLE_ROLES}
        labels = {label.column: label for label in mapping.labels}
        data = {}
        for place, column in enumerate(self.columns):
            label = labels.get(column.name)
            data[f"role-{place}"] = "code" if label else roles.get(column.name, "")
            data[f"dimension-{place}"] = label.dimension if label else ""
            data[f"rater-{place}"] = label.rater if label else ""
        return data

    def _fields_add(self) -> None:
        def add(name: str, field: forms.Field, label: str, **attributes: str) -> None:
            field.required = False
            field.widget.attrs |= {"aria-label": label, **attributes}
            self.fields[name] = field

        for place, table in enumerate(self.tables):
            whole = table.sheet.name if len(self.tables) > 1 else "the whole file"
            add(f"sheet-{place}", forms.BooleanField(), f"Read {table.sheet.name}")
            add(f"sheet-rater-{place}", forms.CharField(max_length=200), f"Rater of {whole}")
        roles = [("", "Not used"), *(LABEL_ROLES | SINGLE_ROLES | FIELD_ROLES).items()]
        for place, column in enumerate(self.columns):
            add(f"role-{place}", forms.ChoiceField(choices=roles), f"Role of {column.name}")
            dimension = forms.CharField(max_length=200)
            hint = column.heading
            add(f"dimension-{place}", dimension, f"Dimension of {column.name}", list="dimensions", placeholder=hint)
            add(f"rater-{place}", forms.CharField(max_length=200), f"Rater of {column.name}")
        choices = [("", "(all rows)"), *((column.name, column.name) for column in self.table.columns)]
        self.fields["only_column"].choices = choices  # type: ignore[attr-defined]

    def sheet_rows(self) -> list[tuple[Any, ...]]:
        return [(t, self[f"sheet-{place}"], self[f"sheet-rater-{place}"]) for place, t in enumerate(self.tables)]

    def column_rows(self) -> list[tuple[Any, ...]]:
        return [
            (
                column,
                list(dict.fromkeys(self.table.values(column)))[:3],
                *(self[f"{name}-{place}"] for name in ("role", "dimension", "rater")),
            )
            for place, column in enumerate(self.columns)
        ]

    def mapping(self) -> Mapping:
        if not self.is_valid():
            raise Refusal(" ".join(str(error) for errors in self.errors.values() for error in errors))
        given = self.cleaned_data
        sheets = {
            table.sheet.name: given[f"sheet-rater-{place}"]
            for place, table in enumerate(self.tables)
            if given[f"sheet-{place}"] or len(self.tables) == 1
        }
        if not sheets:
            raise Refusal("Tick at least one sheet.")
        if any(sheets.values()) and not all(sheets.values()):
            raise Refusal("Name a rater for every ticked sheet, or for none of them.")
        single: dict[str, Any] = {}
        labels = []
        for place, column in enumerate(self.columns):
            role, dimension, rater = (given[f"{name}-{place}"] for name in ("role", "dimension", "rater"))
            if role in SINGLE_ROLES and single.setdefault(role, column.name) != column.name:
                raise Refusal(f"{single[role]!r} and {column.name!r} are both “{SINGLE_ROLES[role]}”. Choose one.")
            if role in LABEL_ROLES | FIELD_ROLES:
                kind, split = role * (role in FIELD_ROLES), USUAL_SEPARATORS * (role == "codes")
                labels.append(LabelColumn(dimension or column.heading or column.name, column.name, rater, kind, split))
        if not self.is_export and not labels:
            raise Refusal("The file holds no labels: no column has the role of a label. Give one that role.")
        if not self.is_export and "item" not in single:
            raise Refusal("Give the role “Item” to the column of links, numbers or hashes.")
        return Mapping(
            **{"repository": given["repository"]} | single,
            sheets=tuple(sheets),
            sheet_raters={name: rater for name, rater in sheets.items() if rater},
            labels=tuple(labels),
            only=((given["only_column"], given["only_value"]),) if given["only_column"] else (),
            new_codes=given["new_codes"],
            is_complete=True,
        )
