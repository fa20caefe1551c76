import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.lab.stops import latch_stop
from tests.support.labs import SMALL_SIM, queue_campaign, settled


def test_metrics_tell_each_printers_state(make_lab, database, api, start_worker):
    lab = make_lab({"sim": SMALL_SIM, "spare": SMALL_SIM}, database=database)
    client = api(lab)
    start_worker(lab)
    campaign = settled(lab, queue_campaign(lab))
    latch_stop(lab, "spare", "key", "tester")
    values = {
        (sample.name.removeprefix("beadloop_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/api/metrics").text)
        for sample in family.samples
    }
    expected = {
        ("worker_up", "sim"): 1,
        ("worker_up", "spare"): 0,
        ("printer_held", "sim", "emergency_stop"): 0,
        ("printer_held", "spare", "emergency_stop"): 1,
        ("episodes", "sim", "scored"): 2,
        ("episodes", "spare", "scored"): 0,
        ("campaigns", "sim", "completed"): 1,
        ("ink_printed_milliliters_total", "sim"): campaign.ink_ul / 1000,
        ("ink_left_milliliters", "sim"): 10 - campaign.ink_ul / 1000,
    }
    assert {key: values[key] for key in expected} == pytest.approx(expected)
    assert client.get("/api/metrics", headers={"Authorization": ""}).status_code == 401
    assert client.get("/api/health").json() == {"status": "degraded", "dead_workers": ["spare"]}
