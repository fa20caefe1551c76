from dataclasses import replace

import pytest

from service.printer import hardware
from tests.service.commissioning.benches import Bench


@pytest.fixture
def make_bench(make_lab, start_worker, api, monkeypatch):
    """A served printer whose simulated rig differs from its settings by `true_camera` and `true_rig`."""
    as_set = hardware.rig_settings

    def make(camera=None, true_camera=None, true_rig=None, database=None, **settings):
        def as_built(printer):
            rig = as_set(printer)
            return replace(rig, camera=replace(rig.camera, **true_camera or {}), **true_rig or {})

        monkeypatch.setattr(hardware, "rig_settings", as_built)
        camera = {"size_px": [800, 600]} | (camera or {})
        printer = {"port": "sim", "sim": {"paste": "lotion"}, "camera": camera} | settings
        lab = make_lab({"sim": printer}, database=database)
        return Bench(lab, start_worker(lab), api(lab))

    return make
