"""Schemathesis against a real server that has something stored."""

import os
import subprocess
from pathlib import Path

from service.worker.hosts import worker_thread
from service.worker.worker import Worker
from tests.support.labs import SMALL_SIM, TOKEN, queue_campaign, settled
from tests.support.processes import BEADLOOP, serving

EXAMPLES = os.environ.get("BEADLOOP_FUZZ_EXAMPLES", "5")


def test_no_request_gives_a_server_error(make_lab, database, tmp_path):
    # With no worker under the server, the campaigns that the fuzzer queues cost nothing.
    lab = make_lab({"sim": SMALL_SIM | {"remote": True}}, database=database)
    with worker_thread(Worker(lab, "sim")):
        settled(lab, queue_campaign(lab))
    with serving(tmp_path / "lab.toml") as client:
        command = [Path(BEADLOOP).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", "not_a_server_error"]
        command += ["--seed", "1", "--max-examples", EXAMPLES, "--phases", "examples,fuzzing"]
        command += ["--exclude-path-regex", "/events$"]  # these streams do not end
        command += ["--request-timeout", "200", "--suppress-health-check", "all", "--no-shrink"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:] + client.server.log.read_text()[-6000:]
        assert "Traceback" not in client.server.log.read_text()
