"""Remove the traces of deleted rows from the database's files."""

from django.db import connection

# In bytes. Rewriting a database holds the write lock. `secure_delete` has overwritten a larger one's deleted rows.
LARGEST_REWRITTEN = 200 * 10**6


def deleted_rows_purge() -> None:
    """SQLite keeps traces in unused parts of pages and in its log. PostgreSQL's own vacuum sees to its files."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            if cursor.fetchone()[0] < LARGEST_REWRITTEN:
                cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
