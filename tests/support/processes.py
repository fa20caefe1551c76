"""The installed command, as real processes."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.labs import TOKEN, until
from tests.support.postgres import free_port

BEADLOOP = str(Path(sys.executable).with_name("beadloop"))


def beadloop(*arguments, cwd, **options):
    return subprocess.run(
        [BEADLOOP, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=280, **options
    )


@contextmanager
def started(*arguments, cwd, env=None):
    """A command in the background. Its output goes to the file `process.log`."""
    log = Path(cwd) / f"{arguments[0]}-{len(list(Path(cwd).glob('*.log')))}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [BEADLOOP, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdout=output,
            stderr=output,
            stdin=subprocess.DEVNULL,
        )
    process.log = log
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


@contextmanager
def serving(config, token=TOKEN):
    """`beadloop serve`, as a client with the admin token. The process is `client.server`."""
    port = free_port()
    with (
        started(
            "serve", "--config", config, "--port", port, cwd=config.parent, env={"BEADLOOP_TOKEN": token}
        ) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {token or TOKEN}"},
            timeout=120,
            trust_env=False,
        ) as client,
    ):

        def answers():
            assert server.poll() is None, server.log.read_text()
            with suppress(httpx.TransportError):
                return client.get("/api/health").status_code == 200

        until(answers, every_s=0.1)
        client.server = server
        yield client
