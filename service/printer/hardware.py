"""Builds a printer's parts from its settings. Nothing else asks whether they are simulated."""

from drivers.cameras import Camera, open_camera
from drivers.link import Transport, open_port
from service.errors import InputError
from service.settings import PrinterSettings
lazy from drivers.sim import PASTES, Paste, RigSettings, SimCameraSettings, SimRig

DEFAULT_PASTE = "caulk"


class Hardware:
    """A real printer, whose bed and syringe only a person can see to."""

    changes_own_material = False
    serves_itself = False

    def __init__(self, settings: PrinterSettings) -> None:
        self.settings = settings

    def open_port(self) -> Transport:
        return open_port(self.settings.port, self.settings.baud)

    def open_camera(self) -> Camera:
        camera = self.settings.camera
        return open_camera(
            camera.source, exposure=camera.exposure, focus=camera.focus, size_px=camera.size_px
        )

    def bed_cleared(self) -> None:
        """The lab's records say that the bed was cleared; a real one needs no telling."""

    def syringe_loaded(self, material: str | None, volume_ml: float) -> None:
        """Likewise for a fresh syringe."""


class SimulatedHardware(Hardware):
    changes_own_material = True

    def __init__(self, settings: PrinterSettings, rig: SimRig) -> None:
        super().__init__(settings)
        self.rig = rig
        self.serves_itself = settings.sim.self_service

    def open_port(self) -> Transport:
        self.rig.firmware.reset()
        return self.rig.firmware

    def open_camera(self) -> Camera:
        return self.rig.camera

    def bed_cleared(self) -> None:
        self.rig.clear_bed()

    def syringe_loaded(self, material: str | None, volume_ml: float) -> None:
        self.rig.load(_paste(self.settings, material))
        self.rig.refill(volume_ml)


def build_hardware(settings: PrinterSettings) -> Hardware:
    if not settings.simulated:
        return Hardware(settings)

    return SimulatedHardware(settings, SimRig(rig_settings(settings)))


def rig_settings(settings: PrinterSettings) -> RigSettings:
    """The simulated rig that these settings describe."""
    camera = settings.camera
    return RigSettings(
        paste=_paste(settings, None),
        seed=settings.sim.seed,
        realtime=settings.sim.realtime,
        dialect=settings.sim.dialect,
        e_steps_per_mm=settings.e_steps_per_mm,
        syringe_bore_mm=settings.syringe_bore_mm,
        syringe_ml=settings.syringe_ml,
        bed_z_mm=settings.substrate_z_mm,
        bed_mm=settings.travel_mm,
        camera=SimCameraSettings(
            px_per_mm=camera.px_per_mm,
            size_px=camera.size_px or SimCameraSettings.size_px,
            offset_mm=camera.offset_mm,
            follows=camera.follows,
        ),
    )


def _paste(settings: PrinterSettings, material: str | None) -> Paste:
    """The paste that the settings name, or else the one called like the material."""
    name = settings.sim.paste or (material if material and material in PASTES else DEFAULT_PASTE)
    if name not in PASTES:
        raise InputError(f"There is no simulated paste {name!r}. There are: {', '.join(PASTES)}.")
    return PASTES[name]
