from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
from sqlalchemy import text

from service.errors import InputError
from service.lab.queue import locked_printer
from service.storage.database import Database, put_blob, read_blob
from service.storage.locks import printer_lock
from tests.support.databases import contents
from tests.support.labs import printer_row


@pytest.fixture
def lab(make_lab, database):
    return make_lab(database=database)


def test_writers_that_lock_the_printer_lose_no_update_and_share_blobs(lab):
    def write(_):
        with lab.db.write() as session:
            digest = put_blob(session, bytes(range(256)))
            locked_printer(session, "sim").bed += 1
        return digest

    with ThreadPoolExecutor(6) as pool:
        (digest,) = set(pool.map(write, range(30)))
    assert (printer_row(lab).bed, len(contents(lab.db)["blobs"])) == (31, 1)
    with lab.db.read() as session:
        assert read_blob(session, digest) == bytes(range(256))


def test_any_text_and_any_time_zone_can_be_stored(lab):
    moment = datetime(2027, 1, 1, 0, 30, 0, 123456, timezone(timedelta(hours=5, minutes=45)))
    with lab.db.write() as session:
        printer = locked_printer(session, "sim")
        printer.hold_message, printer.flowed_at = "µ\0\udc80", moment
    assert (printer_row(lab).hold_message, printer_row(lab).flowed_at) == ("µ\ufffd?", moment)


def test_a_lock_has_one_holder(lab):
    first, second = printer_lock(lab.db, "sim"), printer_lock(lab.db, "sim")
    with first.attempt() as held, printer_lock(lab.db, "other").attempt() as other:
        assert (held, other, first.acquire(), second.acquire()) == (True, True, True, False)
    with second.attempt(wait_s=60) as held:
        assert held


def test_postgres_drops_the_locks_of_a_silent_host_within_a_minute(make_lab, postgres):
    lab = make_lab(database=postgres.new_database())
    with lab.db.read() as session:
        idle_s, interval_s, probes = (
            int(session.scalar(text(f"SHOW tcp_keepalives_{name}"))) for name in ("idle", "interval", "count")
        )
    assert 0 < idle_s + interval_s * probes < 60


def test_the_data_folder_may_have_any_name(make_lab, tmp_path):
    make_lab(data_dir="what? 100%25 #1")
    assert [*tmp_path.rglob("*.db")] == [tmp_path / "what? 100%25 #1" / "beadloop.db"]


@pytest.mark.parametrize("address", ["secret", "mysql://lab:secret@localhost/lab", "sqlite://"])
def test_an_unusable_address_is_refused_without_being_repeated(address):
    with pytest.raises(InputError) as refusal:
        Database(address)
    assert "secret" not in str(refusal.value)
