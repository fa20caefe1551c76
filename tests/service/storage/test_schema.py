import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from service.errors import InputError
from service.storage.tables import Base


def test_the_migrations_make_the_tables_that_the_code_declares(make_lab, database):
    with make_lab(database=database).db.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []


def test_a_newer_releases_database_is_refused(make_lab, database):
    with make_lab(database=database).db.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer beadloop"):
        make_lab(database=database)
