from tests.support.labs import queue_campaign, settled


def test_a_damaged_file_is_set_aside_and_keeps_no_worker_from_starting(make_lab, start_worker):
    lab = make_lab()
    folder = lab.settings.data_dir / "spool" / "sim"
    folder.mkdir(parents=True)
    (folder / "1.json").write_text('{"episode_id": 1, "gco')
    start_worker(lab)
    assert settled(lab, queue_campaign(lab, episodes=1)).state == "completed"
    assert [file.name for file in folder.iterdir()] == ["1.damaged"]
