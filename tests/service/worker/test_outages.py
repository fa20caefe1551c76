from sqlalchemy import event, text

from service.lab.episodes import current_scoring, photos_of
from service.lab.outcomes import Outcome
from service.storage.database import read_blob
from service.storage.states import EpisodeState
from service.storage.tables import EpisodeRow
from service.worker.hosts import worker_thread
from service.worker.spool import Spool
from service.worker.worker import Worker
from tests.support.labs import episode_rows, queue_campaign, settled, until


def test_a_damaged_spool_file_is_set_aside_and_keeps_no_worker_from_starting(make_lab, start_worker):
    lab = make_lab()
    folder = lab.settings.data_dir / "spool" / "sim"
    folder.mkdir(parents=True)
    (folder / "1.json").write_text('{"episode_id": 1, "gco')
    start_worker(lab)
    assert settled(lab, queue_campaign(lab, episodes=1)).state == "completed"
    assert [file.name for file in folder.iterdir()] == ["1.damaged"]


def test_the_printer_stands_still_while_there_is_no_room_for_a_print(make_lab, start_worker):
    lab = make_lab()
    campaign, refusals = queue_campaign(lab, episodes=1), []
    with lab.db.read() as session:
        limit = {"pages": session.scalar(text("PRAGMA page_count")) + 3}  # small writes still succeed

    @event.listens_for(lab.db.engine, "checkout")
    def shrink(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {limit['pages']}")

    event.listen(lab.db.engine, "handle_error", lambda context: refusals.append(context))
    firmware = start_worker(lab).printer.hardware.rig.firmware
    until(lambda: len(refusals) >= 2)
    heard, seen = firmware.history, len(refusals)
    until(lambda: len(refusals) >= seen + 2)
    assert (firmware.history, episode_rows(lab, campaign)) == (heard, [])
    limit["pages"] = 1_000_000
    assert settled(lab, campaign).state == "completed"


def test_a_result_that_a_dead_worker_could_not_store_is_stored_by_the_next(make_lab):
    lab = make_lab()
    with worker_thread(Worker(lab, "sim")):
        settled(lab, queue_campaign(lab, episodes=1))
    with lab.db.write() as session:
        episode = session.get_one(EpisodeRow, 1)
        scoring, photos = current_scoring(session, episode), [((1, 2), bytes(range(256)))]
        episode.state, episode.error_mm = EpisodeState.PRINTING, None
    outcome = Outcome(episode_id=1, gcode=episode.gcode, completed=True, photos=photos, scoring=scoring)
    event.listen(lab.db.engine, "checkout", lambda connection, *_: connection.execute("PRAGMA query_only=ON"))
    Spool(lab, "sim").store(outcome)
    assert episode_rows(lab, 1)[0].state == "printing"

    with worker_thread(Worker(again := make_lab(), "sim")), again.db.read() as session:
        episode = session.get_one(EpisodeRow, 1)
        assert (episode.state, episode.error_mm) == ("scored", scoring.error_mm)
        assert read_blob(session, photos_of(session, episode, empty=False)[-1].blob) == bytes(range(256))
