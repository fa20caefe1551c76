from sqlalchemy import event, text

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
