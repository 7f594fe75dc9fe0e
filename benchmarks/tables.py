"""Time all tables for 6,000 and for 60,000 bugs, and count their queries: python -m benchmarks.tables"""

import argparse
import os
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

from bugstudy.launcher import set_up_django

MOST_RATIO = 12


def study_with(bug_count):
    """A study from the preset, with one randomly labelled bug and one changed file for each item."""
    from django.db import transaction

    from annotations.models import Candidate
    from annotations.studies.services import study_create_from_preset
    from annotations.verdicts.answers import Answer
    from annotations.verdicts.current_codebook import codebook_of
    from bugstudy.accounts.services import owner_get_or_create
    from scrapers.models import ChangedFile, Item, Repository
    from tests.team import decisions_import

    draw, start = random.Random(bug_count), datetime(2019, 7, 1, tzinfo=UTC)
    with transaction.atomic():
        study = study_create_from_preset(slug=f"bugs-{bug_count}", lead=owner_get_or_create())
        codebook, projects = codebook_of(study), list(study.projects.all())
        leaves = {d.key: [code.id for code in d.codes if d.can_be_chosen(code.id)] for d in codebook.dimensions}
        fields = {"kind": "pull_request", "repository": Repository.objects.create(name=f"example/{study.slug}")}
        items = Item.objects.bulk_create(
            Item(**fields, number=number + 1, landed_at=start + timedelta(days=draw.randrange(450)))
            for number in range(bug_count)
        )
        ChangedFile.objects.bulk_create(
            ChangedFile(item=item, filename="a.cc", additions=draw.randrange(99), deletions=1) for item in items
        )
        candidates = Candidate.objects.bulk_create(
            Candidate(study=study, item=item, project=draw.choice(projects), origin="import") for item in items
        )
        answers = [Answer(({key: (draw.choice(ids),) for key, ids in leaves.items()},)) for _ in items]
        source = study.imports.create(filename="random")
        decisions_import(source, [candidate.id for candidate in candidates], answers)
    return study


def measure(repeats):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    from bugstudy.upgrading import prepare_database
    from findings.tables.selectors import study_tables

    prepare_database()
    studies = {count: study_with(count) for count in (6_000, 60_000)}
    is_met = True
    for extended in (False, True):
        seconds, queries = dict.fromkeys(studies, float("inf")), {}
        for _ in range(repeats):
            for count, study in studies.items():
                connection.queries_log.clear()
                with CaptureQueriesContext(connection) as captured:
                    # SQLite runs in this process, so its work is in the CPU time, and other programs' work is not.
                    start = time.process_time()
                    tables = study_tables(study, extended=extended)
                    seconds[count] = min(seconds[count], time.process_time() - start)
                queries[count] = len(captured)
                assert tables["root_cause"].cell("Total", "Total") == count
        ratio = seconds[60_000] / seconds[6_000]
        runs = "; ".join(f"{count:,} bugs: {seconds[count]:.2f} s, {queries[count]} queries" for count in studies)
        print(f"{len(tables)} tables. {runs}. Ratio {ratio:.1f} (at most {MOST_RATIO}).", flush=True)
        is_met &= ratio <= MOST_RATIO and len(set(queries.values())) == 1
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the best run counts (default: %(default)s)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"BUGSTUDY_HOME": home, "DATABASE_URL": ""}
        set_up_django()
        sys.exit(0 if measure(arguments.repeats) else 1)
