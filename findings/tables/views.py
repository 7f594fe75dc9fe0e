from dataclasses import replace
from itertools import pairwise

from csp.decorators import csp_update
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from annotations.access.roles import study_view
from annotations.models import Member
from annotations.verdicts.answers import label_text
from annotations.web import page_of
from bugstudy.analysis.codebook import Dimension
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.figures import FIGURE_TYPES, render_figure
from bugstudy.analysis.measures import Measured
from bugstudy.analysis.renderers import CONTENT_TYPES, EXTENSIONS, render_tables
from bugstudy.analysis.table import Table
from bugstudy.analysis.tables import all_tables, dimensions_in, has_table, one_table, part_ids
from bugstudy.errors import Refusal
from bugstudy.web.downloads import download_name
from findings.tables.scope import Scope, refused_filter_shown
from scrapers.models import Item

BUGS_PER_PAGE = 100
MOST_CONDITIONS = 10
# Past this, the first page shows totals, and each table's own page the projects.
MOST_PROJECTS_SHOWN = 20
FORMATS = {extension: format for format, extension in EXTENSIONS.items()}
# The other tables of a dimension, by the end of their ids.
VARIANTS = {
    "": "Counts",
    "-percent": "Shares",
    "-intervals": "Intervals",
    "-over-time": "Over time",
    "-fix-size": "Fix size",
    "-association": "Association",
    "-spearman": "Rank correlation",
    "-tree": "Taxonomy",
    "-saturation": "Saturation",
}


def _variants(dataset: Dataset, key: str) -> dict[str, str]:
    """Name a dimension's tables, by id. One project has no correlation with another."""
    ends = [end for end in VARIANTS if end != "-spearman" or len(dataset.projects) > 1]
    return {key + end: VARIANTS[end] for end in ends if has_table(dataset, key + end)}


def _in_brief(table: Table) -> Table:
    """A table by project, with only its last column, which is the total."""
    if table.kind not in ("counts", "shares"):
        return table
    return replace(
        table,
        kind="plain",
        columns=table.columns[-1:],
        rows={name: row[-1:] for name, row in table.rows.items()},
        conditions={name: row[-1:] for name, row in table.conditions.items()},
    )


@require_safe
@study_view(slow=True, shows="totals")
@refused_filter_shown
def findings(request: HttpRequest, member: Member) -> HttpResponse:
    scope = Scope.of(request, member)
    dataset = scope.dataset
    dimensions, further = (dataset.dimensions, dataset.further_dimensions) if dataset.bugs else ([], [])

    is_wide = len(dataset.projects) > MOST_PROJECTS_SHOWN

    def shown(*wanted: str) -> list[dict[str, object]]:
        return [scope.shown(_in_brief(one_table(dataset, id)) if is_wide else one_table(dataset, id)) for id in wanted]

    sections = [
        {
            "dimension": dimension,
            # Where some bugs have no code, the projects' counts have different bases, and shares compare better.
            "main": shown(dimension.key, *([f"{dimension.key}-percent"] if dimension.none_name else [])),
            "parts": shown(*part_ids(dataset, dimension)),
            "variants": _variants(dataset, dimension.key),
        }
        for dimension in dimensions
    ]
    correlations = (
        shown(*(f"{each.key}-spearman" for each in dimensions)) if len(dataset.projects) > 1 and not is_wide else []
    )
    context = {
        "scope": scope,
        "collection": shown("collection")[0],
        "sections": sections,
        "dimensions": dimensions,
        # Only links: the page reads no evidence for them.
        "further": further,
        "crossable": [*dimensions, *further],
        "crosses": shown(*(f"{rows.key}-by-{columns.key}" for rows, columns in pairwise(dimensions[:2]))),
        "correlations": correlations,
        "is_wide": is_wide,
    }
    return render(request, "findings/findings.html", context)


@require_safe
@study_view(slow=True, shows="totals")
def cross(request: HttpRequest, member: Member) -> HttpResponse:
    """Where the form for one dimension against another leads. A dimension against itself is its own table."""
    scope = Scope.of(request, member)
    keys = dict.fromkeys(request.GET.get(side, "") for side in ("rows", "columns"))
    # Numbers are always set by codes.
    ids = [id for id in ("-by-".join(keys), "-by-".join(reversed(keys))) if has_table(scope.dataset, id)]
    if not ids:
        raise Refusal("Choose two of the study's dimensions, at least one of them with codes.")
    return redirect(reverse("findings-table", args=[member.study.slug, ids[0]]) + scope.query)


def _table_or_404(scope: Scope, table_id: str) -> Table:
    if not has_table(scope.dataset, table_id):
        raise Http404("There is no such table.")
    return one_table(scope.dataset, table_id)


@require_safe
@study_view(slow=True, shows="totals")
@refused_filter_shown
def table(request: HttpRequest, member: Member, table_id: str) -> HttpResponse:
    scope = Scope.of(request, member)
    context: dict[str, object] = {"scope": scope, "shown": scope.shown(_table_or_404(scope, table_id))}
    if named := dimensions_in(scope.dataset, table_id):
        key, has_codes = named[0].key, named[0].kind == "codes"
        context["key"], context["others"] = key, [each for each in scope.dataset.coded_dimensions if each.key != key]
        context["variants"] = _variants(scope.dataset, key) if has_codes else {key: "By project"}
        if has_codes and len(named) > 1:
            context["pair"] = f"{key}-by-{named[1].key}"
    return render(request, "findings/table.html", context)


def attachment(content: bytes, content_type: str, filename: str) -> HttpResponse:
    disposition = content_disposition_header(True, filename) or "attachment"
    return HttpResponse(content, content_type=content_type, headers={"Content-Disposition": disposition})


@require_safe
@study_view(slow=True, shows="totals")
def download(request: HttpRequest, member: Member, extension: str, table_id: str = "") -> HttpResponse:
    if extension not in FORMATS:
        raise Http404("There is no such format.")
    scope, format = Scope.of(request, member), FORMATS[extension]
    tables = [_table_or_404(scope, table_id)] if table_id else all_tables(scope.dataset).values()
    filename = download_name(member.study.slug, table_id or "tables", scope=scope.dataset.scope, extension=extension)
    return attachment(render_tables(tables, format), CONTENT_TYPES[format], filename)


@require_safe
# matplotlib's SVG colours its shapes by style attributes. It has no scripts, and its text is drawn as outlines.
@csp_update({"style-src": ["'unsafe-inline'"]})
@study_view(slow=True, shows="totals")
def figure(request: HttpRequest, member: Member, table_id: str, extension: str) -> HttpResponse:
    if extension not in FIGURE_TYPES:
        raise Http404("There is no such format.")
    scope = Scope.of(request, member)
    found = _table_or_404(scope, table_id)
    if "compared" in request.GET and found.comparison_columns:
        found = replace(found, id=f"{found.id}-compared", kind="compared")
    return figure_attachment(request, member.study.slug, found, scope.dataset, extension)


def figure_attachment(request: HttpRequest, slug: str, table: Table, dataset: Dataset, extension: str) -> HttpResponse:
    """With `?columns=1`, the figure is as wide as one column of a paper."""
    columns = {"1": 1, "2": 2}.get(request.GET.get("columns", "2"), 0)
    name = f"{table.id}-one-column" if columns == 1 else table.id
    filename = download_name(slug, name, scope=dataset.scope, extension=extension)
    return attachment(render_figure(table, extension, columns=columns), FIGURE_TYPES[extension], filename)


def _asked_about(dataset: Dataset, conditions: list[str]) -> list[Dimension]:
    """The measured dimensions and numbers that the conditions name."""
    return [each for each in dataset.further_dimensions if any(dataset.dimension_in(one) is each for one in conditions)]


def _value_text(dimension: Dimension, value: Measured | None) -> str:
    return "" if value is None else label_text(dimension, value) if isinstance(value, tuple) else f"{value:,.15g}"


@require_safe
@study_view(slow=True)
def bugs(request: HttpRequest, member: Member) -> HttpResponse:
    """The bugs behind a cell."""
    scope, conditions = Scope.of(request, member), request.GET.getlist("where")
    if len(conditions) > MOST_CONDITIONS:
        raise Refusal(f"A list of bugs takes at most {MOST_CONDITIONS} conditions.")
    dataset = scope.dataset
    described = list(map(dataset.describe, conditions))
    matching = dataset.matching(*conditions)
    page = page_of(request, matching, BUGS_PER_PAGE)
    items = Item.objects.select_related("repository").defer("body").in_bulk({bug.item_id for bug in page})
    projects = {project.id: project.name for project in dataset.projects}
    dimensions = [*dataset.dimensions, *_asked_about(dataset, conditions)]
    shown = replace(dataset, bugs=tuple(page))
    labels = [[_value_text(each, value) for value in shown.values(each)] for each in dimensions]
    rows = [
        {
            "bug": bug,
            "changed_lines": dataset.read_changed_lines().get(bug.candidate_id),
            "item": items.get(bug.item_id),
            "project": projects[bug.project_id],
            "labels": [texts[place] for texts in labels],
        }
        for place, bug in enumerate(page)
    ]
    context = {
        "scope": scope,
        "described": described,
        "page": page,
        "rows": rows,
        "dimensions": dimensions,
        "item_count": len({bug.candidate_id for bug in matching}),
    }
    return render(request, "findings/bugs.html", context)
