"""Runs the manual: `sh` blocks as they are, `bash` ones against a server. `console` ones are only shown."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual.pages import blocks, pages_with
from tests.support.labs import TOKEN
from tests.support.processes import BEADLOOP, serving


def run_in_shell(script, folder, **variables):
    path = f"{Path(BEADLOOP).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:] + done.stdout[-1000:]


@pytest.mark.parametrize("page", **pages_with("python"))
def test_python_examples_run(page, tmp_path):
    # From a file, as examples that start processes need one.
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", **pages_with("sh"))
def test_commands_run(page, tmp_path):
    run_in_shell("\n".join(blocks(page, "sh")), tmp_path)


@pytest.mark.parametrize("page", **pages_with("bash"))
def test_requests_are_answered(page, tmp_path):
    (tmp_path / "lab.toml").write_text('[printers.sim]\nport = "sim"\n')
    with serving(tmp_path / "lab.toml") as client:
        script = "\n".join(blocks(page, "bash")).replace(":8000/", f":{client.base_url.port}/")
        run_in_shell(script, tmp_path, BEADLOOP_TOKEN=TOKEN, no_proxy="127.0.0.1")
