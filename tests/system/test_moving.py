"""The commands that move a running lab from SQLite to Postgres."""

from service.lab.lab import open_lab
from service.settings import load_settings
from tests.support.labs import campaign_row, episode_rows, queue_campaign, until, write_lab_toml
from tests.support.processes import beadloop


def test_a_backup_taken_while_printing_is_restored_into_postgres(
    make_lab, postgres, start_worker, api, tmp_path
):
    lab = make_lab({"sim": {"port": "sim", "sim": {"self_service": True}}})
    start_worker(lab)
    campaign = queue_campaign(lab, episodes=1000)
    until(lambda: campaign_row(lab, campaign).episodes_done)
    beadloop("backup", "lab.backup", cwd=tmp_path, check=True)
    assert api(lab).post(f"/api/campaigns/{campaign}/abort").json()["state"] == "running"

    config = write_lab_toml(tmp_path / "new", database=postgres.new_database())
    beadloop("restore", "lab.backup", "--config", config, cwd=tmp_path, check=True)
    moved = open_lab(load_settings(config))
    assert (campaign_row(moved, campaign).reason, episode_rows(moved, campaign)[0].state) == (
        "restored",
        "scored",
    )
    for route in ("", "/photo", "/gcode", "/serial-log"):
        there, here = (api(one).get(f"/api/episodes/1{route}").raise_for_status() for one in (moved, lab))
        assert there.content == here.content
    moved.db.close()
