"""`Project.selection_record`: what was done when the rule was last applied. The methods are written from it."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from annotations.models import Project, Study
from annotations.selection.coverage import Coverage
from annotations.selection.funnel import funnel_of_plan
from annotations.selection.plans import Plan
from annotations.selection.warnings import count_warnings
from scrapers.models import Repository


def selection_records(
    study: Study, plan: Plan, gaps: Mapping[Project, Collection[Repository]], now: datetime
) -> dict[Project, dict[str, Any]]:
    funnel, warnings = funnel_of_plan(study, plan, as_applied=True), count_warnings(study, plan)
    coverage = Coverage(study)
    return {
        project: {
            "applied_at": now.isoformat(),
            "rule": plan.rule.to_json(),
            "since": project.since and project.since.isoformat(),
            "until": project.until and project.until.isoformat(),
            "repositories": [
                {
                    "name": repository.name,
                    "sources": sorted({scrape.source for scrape in coverage.scrapes(repository, project)}),
                    "is_covered": repository not in gaps.get(project, ()),
                }
                for repository in project.repositories.order_by("id")
            ],
            # Only then is `taken` the whole count.
            "is_covered": project not in gaps,
            "scraped": plan.result.within[project.id],
            "without_labels": plan.result.without_labels[project.id],
            "taken": plan.result.taken[project.id],
            "stand_ins": plan.result.stand_ins[project.id],
            "reports": funnel.reports[project.id],
            "reports_with_a_fix": funnel.reports_with_a_fix[project.id],
            "funnel": [
                {"name": row.name, "count": row.counts[column], "is_stage": row.is_stage}
                for row in funnel.rows
                if row.is_stage or row.counts[column]
            ],
            "warnings": warnings[project],
        }
        for column, project in enumerate(funnel.projects)
    }
