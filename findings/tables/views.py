from itertools import pairwise

from csp.decorators import csp_update
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from annotations.access import study_view
from annotations.judgements.answers import label_text
from annotations.models import Member
from annotations.web import page_of
from bugstudy.analysis.figures import FIGURE_TYPES, render_figure
from bugstudy.analysis.renderers import CONTENT_TYPES, EXTENSIONS, render_tables
from bugstudy.analysis.table import Table
from bugstudy.analysis.tables import all_tables, has_table, one_table, table_ids
from bugstudy.errors import Refusal
from bugstudy.web.downloads import download_name
from findings.tables.scope import Scope, refused_filter_shown
from scrapers.models import Item

BUGS_PER_PAGE = 100
MOST_CONDITIONS = 10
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
}


@require_safe
@study_view()
@refused_filter_shown
def findings(request: HttpRequest, member: Member) -> HttpResponse:
    scope = Scope.of(request, member)
    dataset = scope.dataset
    ids, dimensions = table_ids(dataset), dataset.dimensions if dataset.bugs else []

    def shown(*wanted: str) -> list[dict[str, object]]:
        return [scope.shown(one_table(dataset, id)) for id in wanted]

    sections = [
        {
            "dimension": dimension,
            # Where some bugs have no code, the projects' counts have different bases, and shares compare better.
            "main": shown(dimension.key, *([f"{dimension.key}-percent"] if dimension.none_name else [])),
            "parts": shown(*(id for id in ids if id.startswith(f"{dimension.key}."))),
            "variants": {dimension.key + end: name for end, name in VARIANTS.items()},
        }
        for dimension in dimensions
    ]
    correlations = shown(*(f"{each.key}-spearman" for each in dimensions)) if len(dataset.projects) > 1 else []
    context = {
        "scope": scope,
        "collection": shown("collection")[0],
        "sections": sections,
        "dimensions": dimensions,
        "crosses": shown(*(f"{rows.key}-by-{columns.key}" for rows, columns in pairwise(dimensions[:2]))),
        "correlations": correlations,
    }
    return render(request, "findings/findings.html", context)


@require_safe
@study_view()
def cross(request: HttpRequest, member: Member) -> HttpResponse:
    """Where the form for one dimension against another leads. A dimension against itself is its own table."""
    scope = Scope.of(request, member)
    keys = dict.fromkeys(request.GET.get(side, "") for side in ("rows", "columns"))
    if not keys.keys() <= {dimension.key for dimension in scope.dataset.dimensions}:
        raise Refusal("Choose two of the study's dimensions.")
    return redirect(reverse("findings-table", args=[member.study.slug, "-by-".join(keys)]) + scope.query)


def _table_or_404(scope: Scope, table_id: str) -> Table:
    if not has_table(scope.dataset, table_id):
        raise Http404("There is no such table.")
    return one_table(scope.dataset, table_id)


@require_safe
@study_view()
@refused_filter_shown
def table(request: HttpRequest, member: Member, table_id: str) -> HttpResponse:
    scope = Scope.of(request, member)
    key = table_id.partition(".")[0].partition("-")[0]
    context = {"scope": scope, "shown": scope.shown(_table_or_404(scope, table_id)), "key": key}
    if key != "collection":
        context["variants"] = {key + end: name for end, name in VARIANTS.items()}
        context["others"] = [dimension for dimension in scope.dataset.dimensions if dimension.key != key]
    return render(request, "findings/table.html", context)


def attachment(content: bytes, content_type: str, filename: str) -> HttpResponse:
    disposition = content_disposition_header(True, filename) or "attachment"
    return HttpResponse(content, content_type=content_type, headers={"Content-Disposition": disposition})


@require_safe
@study_view()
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
@study_view()
def figure(request: HttpRequest, member: Member, table_id: str, extension: str) -> HttpResponse:
    if extension not in FIGURE_TYPES:
        raise Http404("There is no such format.")
    scope = Scope.of(request, member)
    filename = download_name(member.study.slug, table_id, scope=scope.dataset.scope, extension=extension)
    return attachment(render_figure(_table_or_404(scope, table_id), extension), FIGURE_TYPES[extension], filename)


@require_safe
@study_view()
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
    projects, dimensions = {project.id: project.name for project in dataset.projects}, dataset.dimensions
    rows = [
        {
            "bug": bug,
            "item": items.get(bug.item_id),
            "project": projects[bug.project_id],
            "labels": [label_text(each, bug.labels[each.id]) if each.id in bug.labels else "" for each in dimensions],
        }
        for bug in page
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
