"""Describe an SQLite database's schema, to compare two that were made in different ways."""

import re
import sqlite3
from contextlib import closing

# Their rows are made after every migration, with ids in no fixed order.
NOT_OURS = {"auth_permission", "django_content_type", "django_migrations"}


def described(path, *, with_counts=True):
    """Each table's columns, references, indexes, checks and number of rows. Order and made-up names do not matter."""
    with closing(sqlite3.connect(path)) as database:

        def rows(sql):
            return database.execute(sql).fetchall()

        found = {"migrations": set(rows("SELECT app, name FROM django_migrations"))}
        found["others"] = set(rows("SELECT type, name FROM sqlite_master WHERE type IN ('trigger', 'view')"))
        for table, sql in rows(
            "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
        ):
            found[table] = [
                {column[1:] for column in rows(f"PRAGMA table_info({table})")},
                {reference[2:] for reference in rows(f"PRAGMA foreign_key_list({table})")},
                sorted(
                    (is_unique, is_partial, [str(column[2]) for column in rows(f'PRAGMA index_info("{name}")')])
                    for _, name, is_unique, _, is_partial in rows(f"PRAGMA index_list({table})")
                ),
                (set(re.findall(r'CONSTRAINT "(\w+)"', sql)), sql.count("CHECK")),
                not with_counts or table in NOT_OURS or rows(f"SELECT count(*) FROM {table}"),
            ]
        return found
