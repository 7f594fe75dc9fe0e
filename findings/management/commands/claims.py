import json
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from annotations.access.viewer import Owner
from annotations.studies.services import study_get
from bugstudy.analysis.line_breaks import printable
from findings.claims.selectors import study_claims
from findings.tables.selectors import study_dataset


class Command(BaseCommand):
    help = "Judge the published findings and the team's own claims on a study's decisions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--format", choices=["text", "json"], default="text")
        parser.add_argument("--snapshot", default="", metavar="NAME", help="default: the current decisions")
        parser.add_argument(
            "--as",
            dest="reading",
            choices=["printed", "sample"],
            help="judge every claim by the counts, or as on a sample (default: as each claim says, and the paper's "
            "findings by the counts on the paper's own items)",
        )

    def handle(self, *, study: str, format: str, snapshot: str, reading: str | None, **options: Any) -> None:
        dataset = study_dataset(Owner(found := study_get(study)), snapshot=snapshot)
        judged = study_claims(found, dataset, is_new_sample=None if reading is None else reading == "sample")
        groups = {"published": judged.published, "own": list(judged.own.values())}
        if format == "json":
            document = {group: [result.to_json() for result in results] for group, results in groups.items()}
            self.stdout.write(json.dumps(document | {"notes": dataset.provenance}, indent=1))
            return
        lines = []
        for title, results in zip(("Finding", "Claim"), groups.values(), strict=True):
            for number, result in enumerate(results, 1):
                lines.append(f"{title} {number} {result.outcome}: {result.text}")
                for check in result.checks:
                    figures = f"{check.subject}: stated {check.stated}; computed {check.computed}."
                    outcome = f"Beside the verdict: {check.outcome}" if check.is_aside else f"It {check.outcome}"
                    cause = " This comes from the team's changes." if check.is_changed_by_team else ""
                    lines.append(f"  {'≠' if check.differs else '-'} {figures} {outcome}.{cause} {check.remark}")
                lines.append("")
        lines = lines or ["This study states no claims. A lead can add some under Findings, Claims."]
        self.stdout.write("\n".join(printable(line).rstrip() for line in (*lines, *dataset.provenance)))
