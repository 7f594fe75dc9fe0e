"""What the user has built on BugStudy's tables in PostgreSQL. Dropping those tables takes it along."""

from collections.abc import Sequence

from django.db import connection

DEPENDENTS = """
WITH RECURSIVE ours AS (SELECT oid AS id FROM pg_class WHERE relname = ANY(%s) AND pg_table_is_visible(oid)),
dropped AS (
    SELECT id FROM ours
    UNION
    SELECT rule.ev_class FROM dropped
    JOIN pg_depend ON refobjid = dropped.id AND classid = 'pg_rewrite'::regclass
    JOIN pg_rewrite AS rule ON rule.oid = objid
)
SELECT 'the view ' || id::regclass::text FROM dropped WHERE id NOT IN (SELECT id FROM ours)
UNION ALL
SELECT 'the foreign key ' || conname || ' of ' || conrelid::regclass::text FROM pg_constraint
WHERE confrelid IN (SELECT id FROM ours) AND conrelid NOT IN (SELECT id FROM ours)
ORDER BY 1
"""
# The views that BugStudy makes, and makes anew after a restore. The app that defines them names them here.
OWN_VIEWS: set[str] = set()


def dependents_of(tables: Sequence[str]) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(DEPENDENTS, [[*tables, *OWN_VIEWS]])
        return [name for (name,) in cursor.fetchall()]
