"""What a simulated rig is made of."""

from dataclasses import dataclass, field

from drivers.sim.firmware import Faults
from drivers.sim.pastes import Paste
from drivers.sim.ranges import SimulatorError, require_ranges


@dataclass(frozen=True)
class SimCameraSettings:
    """The picture's centre is at `offset_mm + follows * nozzle`, with +X right and +Y up."""

    px_per_mm: float = 20.0  # at the picture's centre
    size_px: tuple[int, int] = (1920, 1080)
    offset_mm: tuple[float, float] = (30.0, 0.0)
    follows: tuple[bool, bool] = (True, True)
    rotation_deg: float = 0.0  # turns the bed anticlockwise in the picture, before any mirroring
    mirrored: bool = False  # left for right
    perspective_deg: tuple[float, float] = (0.0, 0.0)  # the camera's tilt about the picture's two axes
    distortion: float = 0.0  # OpenCV's k1, at a focal length of the longer side; negative is barrel
    blur_px: float = 0.8  # standard deviation
    noise: float = 2.0  # standard deviation, in grey levels
    uneven_light: float = 0.25  # the share of the light that the darkest corner lacks
    texture: float = 0.06  # relative standard deviation of the bed's brightness
    shading: float = 0.2  # how strongly a bead is lit from one side
    bed_colour: tuple[int, int, int] = (52, 56, 64)  # red, green, blue
    jpeg_quality: int = 90

    def __post_init__(self) -> None:
        require_ranges(
            self,
            px_per_mm=(0.5, 1000),
            size_px=(16, 8192),
            offset_mm=(-1e4, 1e4),
            rotation_deg=(-360, 360),
            perspective_deg=(-30, 30),
            distortion=(-0.2, 0.3),
            blur_px=(0, 50),
            noise=(0, 30),
            uneven_light=(0, 0.9),
            texture=(0, 0.3),
            shading=(0, 1),
            bed_colour=(0, 255),
            jpeg_quality=(1, 100),
        )


@dataclass(frozen=True)
class RigSettings:
    paste: Paste
    seed: int = 0
    realtime: bool = False
    dialect: str = "marlin"
    e_steps_per_mm: float = 1600.0
    syringe_bore_mm: float = 12.0
    syringe_ml: float = 10.0
    bed_z_mm: float = 0.0  # the Z at which the tip touches the middle of a flat bed
    bed_mm: tuple[float, float, float, float] = (0.0, 0.0, 250.0, 250.0)  # x0, y0, x1, y1
    bed_tilt: tuple[float, float] = (0.0, 0.0)  # mm of rise per mm along X and Y
    unevenness_mm: float = 0.02  # the bed's largest departure from its plane, up or down
    camera: SimCameraSettings = field(default_factory=SimCameraSettings)
    faults: Faults | None = None

    def __post_init__(self) -> None:
        require_ranges(
            self,
            seed=(0, 2**64),
            e_steps_per_mm=(1, 1e6),
            syringe_bore_mm=(1, 100),
            syringe_ml=(0.001, 1000),
            bed_z_mm=(-1e3, 1e3),
            bed_mm=(-1e4, 1e4),
            bed_tilt=(-0.1, 0.1),
            unevenness_mm=(0, 5),
        )
        x0, y0, x1, y1 = self.bed_mm
        if x1 <= x0 or y1 <= y0:
            raise SimulatorError(f"The simulator's bed_mm is x0, y0, x1, y1, and {self.bed_mm} has no area.")
