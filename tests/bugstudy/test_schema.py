"""A new installation's tables are made in one go. They must be those that the migrations make one by one."""

from tests.processes import DATABASE_FILE, Installation
from tests.schemas import described


def test_a_new_database_is_the_one_that_the_migrations_make(tmp_path):
    Installation(tmp_path / "new", from_nothing=True).run("create_token", "nobody", check=False)

    new = described(tmp_path / "new" / DATABASE_FILE)
    assert new == described(Installation.database_to_copy())
    assert len(new) > 60
