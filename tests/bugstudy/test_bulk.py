import pytest
from django.db import connection

from bugstudy.database.bulk import IdList
from scrapers.models import Repository


@pytest.mark.parametrize("count", [0, 1, 3])
def test_an_id_list_finds_its_rows_and_no_other(db, count):
    ids = [Repository.objects.create(name=f"owner/name-{number}").id for number in range(4)]
    found = Repository.objects.filter(id__in=IdList([*ids[:count], *[-1] * count])).order_by("id")
    assert list(found.values_list("id", flat=True)) == ids[:count]
    others = Repository.objects.exclude(id__in=IdList(ids[:count])).order_by("id")
    assert list(others.values_list("id", flat=True)) == ids[count:]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite's driver keeps statements")
def test_id_lists_share_one_statement_so_that_an_export_s_memory_stays_level():
    queries = (Repository.objects.filter(id__in=IdList(range(count))).query for count in (1, 1000))
    assert len({query.sql_with_params()[0] for query in queries}) == 1
