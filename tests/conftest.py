import os
from pathlib import Path

import pytest

# Two test processes share the cores; library thread pools would only fight over them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's files, which are kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party sample data (../shared/data) is absent")
    return folder


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose program is not installed. CI installs them all, so there it fails."""

    def check(found, program):
        if not found:
            (pytest.fail if os.environ.get("BEADLOOP_TEST_ALL") else pytest.skip)(
                f"{program} is not installed"
            )
        return found

    return check


@pytest.fixture(scope="session")
def postgres(needs):
    from tests.support.postgres import Cluster, postgres_programs

    needs(postgres_programs(), "PostgreSQL")
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The `database` setting, for a test that runs on both."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture
def make_lab(tmp_path):
    """Opens a lab from tmp_path/lab.toml, which it writes. By default it has one small simulated printer."""
    from service.lab.lab import open_lab
    from service.settings import load_settings
    from tests.support.labs import write_lab_toml

    labs = []

    def make(printers=None, **top):
        labs.append(open_lab(load_settings(write_lab_toml(tmp_path, printers, **top))))
        return labs[-1]

    yield make
    for lab in labs:
        lab.db.close()


@pytest.fixture
def start_worker():
    """Runs a printer's worker in a thread until the test ends. Its rig is `station.printer.hardware.rig`."""
    from contextlib import ExitStack

    from service.worker.hosts import worker_thread
    from service.worker.worker import Worker

    with ExitStack() as stack:

        def start(lab, name="sim"):
            worker = Worker(lab, name)
            stack.enter_context(worker_thread(worker))
            return worker.station

        yield start


@pytest.fixture
def api():
    """Gives a lab's web application as a client with the admin token. It starts no worker."""
    from contextlib import ExitStack

    from fastapi.testclient import TestClient

    from service.api.app import create_app
    from tests.support.labs import TOKEN

    with ExitStack() as stack:
        yield lambda lab: stack.enter_context(
            TestClient(create_app(lab, TOKEN), headers={"Authorization": f"Bearer {TOKEN}"})
        )


@pytest.fixture(scope="session")
def showroom_data(tmp_path_factory):
    """A data folder with a finished campaign of each kind, to be copied."""
    from tests.support.showroom import build

    return build(tmp_path_factory.mktemp("showroom"))


@pytest.fixture
def showroom(make_lab, showroom_data, tmp_path):
    from shutil import copytree

    from tests.support.showroom import SIM

    copytree(showroom_data, tmp_path / showroom_data.name)
    return make_lab({"sim": SIM})
