import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import connection, transaction

from bugstudy.accounts.models import User
from bugstudy.database import waiting


@pytest.mark.django_db(transaction=True)
def test_a_writer_tries_again_after_each_short_pause_and_keeps_its_usual_timeout(monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL queues its writers")
    pauses = []
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as other:

        def pause(seconds):
            pauses.append(seconds)
            if len(pauses) == 20:
                other.execute("ROLLBACK")

        monkeypatch.setattr(waiting, "time", SimpleNamespace(sleep=pause, monotonic=lambda: sum(pauses)))
        other.execute("BEGIN IMMEDIATE")
        with transaction.atomic():
            User.objects.create(username="undone")
            transaction.set_rollback(True)

    assert pauses == [waiting.PAUSE_SECONDS] * 20
    assert not User.objects.exists()
    assert connection.connection.execute("PRAGMA busy_timeout").fetchone() == (60_000,)
