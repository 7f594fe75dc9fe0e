"""What a reader must know beside a count of candidates."""

from collections import defaultdict

from django.utils.text import get_text_list

from annotations.models import Project, Study
from annotations.selection.coverage import Coverage
from annotations.selection.fields import fields_warnings
from annotations.selection.plans import Plan
from annotations.selection.projects import coverage_warnings
from bugstudy.wording import counted

MOST_NAMED = 10


def audit_warnings(study: Study) -> list[str]:
    coverage, projects = Coverage(study), study.projects.prefetch_related("repositories__scrapes")
    return list(dict.fromkeys(text for project in projects for text in coverage.warnings(project)))


def count_warnings(study: Study, plan: Plan) -> dict[Project, list[str]]:
    """Why a project's count may be off although its window is scraped. These go on record with the count."""
    coverage, doubles = Coverage(study), _doubles(study, plan)
    warnings = {}
    for project in study.projects.prefetch_related("repositories__scrapes"):
        warnings[project] = own = coverage.warnings(project)
        if count := plan.result.files_unknown[project.id]:
            own.append(
                f"{project}: the rule takes {counted(count, 'item')} that it could not screen by path, "
                "since the list of changed files is empty, missing or cut short."
            )
        if names := doubles[project.id]:
            more = f"; and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
            own.append(
                f"{project}: items of one fix, such as an original and its backport, stay selected as they are in a "
                f"round, decided or chosen by hand ({'; '.join(names[:MOST_NAMED])}{more}). "
                "Such a fix counts twice until one of its items is removed or decided as a duplicate."
            )
    return warnings


def _doubles(study: Study, plan: Plan) -> dict[int, list[str]]:
    named = defaultdict(list)
    for item_ids in plan.result.backports.doubles:
        rows = list(study.candidates.filter(item__in=item_ids).select_related("item__repository").order_by("item_id"))
        named[rows[-1].project_id].append(str(get_text_list([str(row.item) for row in rows], "and")))
    return named


def selection_warnings(study: Study, plan: Plan) -> list[str]:
    own = (text for texts in count_warnings(study, plan).values() for text in texts)
    spaced = [
        f"The path {pattern!r} is read as one name with a space in it. If you mean two paths, give each its own line."
        for pattern in plan.rule.paths_with_spaces
    ]
    return [*spaced, *coverage_warnings(study, plan.rule), *fields_warnings(study, plan.rule), *dict.fromkeys(own)]
