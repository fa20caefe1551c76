import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from migrations import HEAD
from service.archive.backup import restore
from service.errors import InputError
from service.settings import load_settings
from service.storage.schema import schema_version
from service.storage.tables import Base
from tests.service.storage.saving import MATERIAL, PRINTERS, SAVED
from tests.support.databases import contents
from tests.support.labs import episode_rows, queue_campaign, settled, write_lab_toml

EACH_VERSION = pytest.mark.parametrize("version", [f"{number:04d}" for number in range(1, int(HEAD) + 1)])


def test_the_migrations_make_the_tables_that_the_code_declares(make_lab, database):
    with make_lab(database=database).db.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []


def test_a_newer_releases_database_is_refused(make_lab, database):
    with make_lab(database=database).db.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer beadloop"):
        make_lab(database=database)


def raw_rows(file):
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        return {
            name: [dict(row) for row in connection.execute(f"SELECT * FROM {name} ORDER BY 1")]
            for (name,) in connection.execute(tables).fetchall()
        }


def copy_saved(version, tmp_path):
    (tmp_path / "beadloop-data").mkdir()
    return shutil.copyfile(SAVED / f"{version}.db", tmp_path / "beadloop-data" / "beadloop.db")


@EACH_VERSION
def test_a_saved_lab_opens_whole_and_goes_on_learning(version, tmp_path, make_lab, api, start_worker):
    file = copy_saved(version, tmp_path)
    before, lab = raw_rows(file), make_lab(PRINTERS)
    after = raw_rows(file)
    assert schema_version(lab.db) == HEAD
    for table, rows in before.items():
        assert rows, table
        assert all(old.items() <= new.items() for old, new in zip(rows, after[table], strict=True)), table

    client = api(lab)
    for route in [
        *("campaigns/1", "campaigns/1/export.zip", "episodes/2/picture", f"materials/{MATERIAL}", "audit"),
        *("printers/sim/calibration", "schedules/1", "studies/1/trials.csv", "tokens"),
    ]:
        assert client.get(f"/api/{route}").status_code == 200, route
    start_worker(lab)
    campaign = settled(lab, queue_campaign(lab, material=MATERIAL, planner="flow", episodes=1))
    planned = episode_rows(lab, campaign.id)[-1]
    assert (campaign.state, planned.fit_error, planned.model_id is None) == ("completed", None, False)


@EACH_VERSION
def test_a_saved_lab_is_restored_into_postgres(version, tmp_path, make_lab, postgres):
    copy_saved(version, tmp_path)
    expected, url = contents(make_lab(PRINTERS).db), postgres.new_database()
    restore(
        load_settings(write_lab_toml(tmp_path, PRINTERS, database=url)), SAVED / f"{version}.db", "tester"
    )
    found = contents(make_lab(PRINTERS, database=url).db)
    # The restore holds the printer, and says so.
    assert {table for table in expected if found[table] != expected[table]} == {"printers", "events"}
    assert found["events"][:-2] == expected["events"]
