import os
import re

from tests.support.html import Html
from tests.support.processes import beadloop


def test_the_demo_learns_and_reports_in_a_lab_of_its_own(tmp_path):
    (earlier := tmp_path / "beadloop-demo" / "run-1").mkdir(parents=True)
    (tmp_path / "lab.toml").write_text("this is somebody's unfinished file")
    real = tmp_path / "real.db"
    done = beadloop(
        "demo", "--episodes", 3, cwd=tmp_path, env=os.environ | {"BEADLOOP_DATABASE": f"sqlite:///{real}"}
    )
    assert done.returncode == 0, done.stderr
    assert "3/3" in done.stderr
    assert not real.exists()
    assert not list(earlier.iterdir())

    file = tmp_path / "beadloop-demo" / "report.html"
    assert done.stdout.strip() == f"Report: {file.resolve()}"
    report = Html(file.read_text("utf-8"))
    assert all(address.startswith("data:") for address in report.addresses)
    assert len(report.all("img")) == 4
    for heading in ("Simulated.", "Learning curve", "Plunger moves", "A shape it had never drawn", "Methods"):
        assert heading in report.text
    first, last, unseen, nominal = (
        int(re.search(rf"{caption} (\d+) µm", report.text)[1])
        for caption in ("First print", "Last print", "New shape, first try", "nominal flow:")
    )
    assert last < first / 4
    assert unseen < nominal / 2

    config = re.search(r"--config (\S+)", done.stderr)[1]
    again = beadloop("report", 1, "--config", config, cwd=tmp_path)
    assert again.returncode == 0, again.stderr
    assert f"Last print {last} µm" in Html((tmp_path / "campaign-1.html").read_text("utf-8")).text
