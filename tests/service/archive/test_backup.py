import sqlite3
from contextlib import closing

import pytest

from service.archive import backup
from service.archive.backup import back_up, restore
from service.errors import ConflictError, InputError
from service.lab.holds import confirm
from service.lab.lab import open_lab
from service.lab.requests import Confirmation
from service.settings import load_settings
from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.databases import contents
from tests.support.labs import (
    campaign_row,
    episode_rows,
    printer_row,
    queue_campaign,
    settled,
    until,
    write_lab_toml,
)


def elsewhere(tmp_path, printers=None, **top):
    return load_settings(write_lab_toml(tmp_path / "elsewhere", printers, **top))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "lab #1 100%?.backup"


@pytest.mark.parametrize("to_postgres", [False, True])
def test_a_lab_moves_whole_and_goes_on_after_a_confirmation(
    make_lab, database, to_postgres, request, tmp_path, file
):
    lab = make_lab(database=database)
    with worker_thread(Worker(lab, "sim")):
        settled(lab, queue_campaign(lab))
    queued = queue_campaign(lab, episodes=1)
    back_up(lab.settings, file)
    written, before = file.read_bytes(), contents(lab.db)

    target = elsewhere(
        tmp_path, database=request.getfixturevalue("postgres").new_database() if to_postgres else None
    )
    restore(target, file, "tester")
    moved = open_lab(target)
    after = contents(moved.db)
    assert [event["kind"] for event in after["events"][len(before["events"]) :]] == [
        "lab.restored",
        "printer.held",
    ]
    after["events"][-2:], after["printers"][0]["hold"], after["printers"][0]["hold_message"] = [], None, None
    before["printers"][0]["heartbeat_at"] = None
    assert after == before
    assert (file.read_bytes(), sorted(tmp_path.glob("*backup*")), list(tmp_path.rglob("*.part"))) == (
        written,
        [file],
        [],
    )

    worker = Worker(moved, "sim")
    with worker_thread(worker):
        assert settled(moved, queued).reason == "restored"
        assert worker.station.printer.hardware.rig.firmware.history == []
        confirm(moved, "sim", Confirmation(), "tester")
        assert settled(moved, queued).state == "completed"
    assert queue_campaign(moved) == queued + 1
    moved.db.close()


def test_a_backup_is_of_one_instant_while_the_printer_goes_on(
    make_lab, database, start_worker, monkeypatch, tmp_path, file
):
    lab = make_lab(database=database)
    start_worker(lab)
    campaign = queue_campaign(lab, episodes=50)
    until(lambda: episode_rows(lab, campaign))
    digest, seen = backup.sha256, []

    def slow_at_first(data):
        if not seen:
            seen.append(len(episode_rows(lab, campaign)))
            until(lambda: len(episode_rows(lab, campaign)) > seen[0] + 1)
        return digest(data)

    monkeypatch.setattr(backup, "sha256", slow_at_first)
    assert back_up(lab.settings, file)["episodes"] <= seen[0]
    restore(target := elsewhere(tmp_path), file, "tester")
    moved = open_lab(target)
    assert (campaign_row(moved, campaign).state, printer_row(moved).worker_id) == ("waiting", None)
    assert not {episode.state for episode in episode_rows(moved, campaign)} & {"printing", "printed"}
    moved.db.close()


def test_nothing_is_overwritten(make_lab, database, file):
    lab = make_lab(database=database)
    back_up(lab.settings, file)
    queue_campaign(lab)
    written, before = file.read_bytes(), contents(lab.db)
    with pytest.raises(ConflictError, match="already exists"):
        back_up(lab.settings, file)
    with pytest.raises(ConflictError, match="already holds a lab"):
        restore(lab.settings, file, "tester")
    assert (file.read_bytes(), contents(lab.db)) == (written, before)


def test_a_lab_that_does_not_exist_is_not_backed_up(tmp_path, database, file):
    with pytest.raises(InputError, match="no lab"):
        back_up(elsewhere(tmp_path, database=database), file)
    assert not file.exists()


def run_sql(statement):
    def spoil(file):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(statement)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(b""), "cannot be read"),
        (lambda file: file.write_bytes(b"x,y\n" * 500), "cannot be read"),
        (lambda file: file.write_bytes(file.read_bytes()[:50_000]), "cannot be read"),
        (run_sql("UPDATE alembic_version SET version_num = '9999'"), "newer beadloop"),
        (run_sql("INSERT INTO blobs VALUES ('abc', x'00')"), "damaged"),
        (run_sql("DELETE FROM printers"), "damaged"),
        (run_sql("UPDATE campaigns SET request = '{'"), "damaged"),
    ],
)
def test_a_bad_backup_is_refused_and_leaves_the_database_empty(make_lab, tmp_path, file, spoil, cause):
    lab = make_lab()
    queue_campaign(lab)
    back_up(lab.settings, file)
    back_up(lab.settings, good := tmp_path / "good")
    spoil(file)
    with pytest.raises(InputError, match=cause):
        restore(target := elsewhere(tmp_path), file, "tester")
    assert restore(target, good, "tester")["campaigns"] == 1
