"""lab.toml: the only source of ports, addresses and raw G-code."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)

from service.errors import InputError, NotFoundError, explain

Rectangle = tuple[float, float, float, float]
Point = tuple[float, float]
# A printer's name goes into file names and addresses.
PrinterName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$")]

_SIMULATED_PRINTER: dict[str, Any] = {
    "home_gcode": "G28",
    "travel_mm": (0, 0, 250, 250),
    "print_area_mm": (40, 20, 220, 220),
    "print_z_mm": 0.4,
    "standoff_mm": 0.4,
    "travel_z_mm": 3,
    "syringe_bore_mm": 12,
    "syringe_ml": 10,
}
_SIMULATED_CAMERA: dict[str, Any] = {"source": "sim", "px_per_mm": 20, "offset_mm": (30, 0)}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                hint = "".join(
                    f"; did you mean {near!r}?" for near in get_close_matches(name, cls.model_fields, 1)
                )
                raise ValueError(f"there is no setting {name!r}{hint}")
        return given


class CameraSettings(Section):
    source: str | int = Field(repr=False)
    mount: Literal["head", "fixed"] = "head"
    bed_moves: Literal["none", "x", "y", "xy"] = "none"
    px_per_mm: PositiveFloat
    offset_mm: Point
    nozzle_clear_mm: Point | None = None
    settle_s: float = Field(default=0.3, ge=0, le=60)
    size_px: tuple[PositiveInt, PositiveInt] | None = None
    exposure: float | None = None
    focus: float | None = None

    @property
    def follows(self) -> tuple[bool, bool]:
        """Along which axes the view moves over the bed with the nozzle."""
        on_head = self.mount == "head"
        return on_head or "x" in self.bed_moves, on_head or "y" in self.bed_moves


class SimSettings(Section):
    paste: str | None = None
    seed: int = Field(default=0, ge=0)
    realtime: bool = False
    dialect: str = "marlin"
    self_service: bool = False


class IdlePurge(Section):
    at_mm: Point
    every_minutes: PositiveFloat = 10
    volume_ul: PositiveFloat = 10


class PrinterSettings(Section):
    port: str
    baud: PositiveInt = 115200
    home_gcode: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    travel_mm: Rectangle
    print_area_mm: Rectangle
    print_z_mm: float
    standoff_mm: PositiveFloat
    travel_z_mm: float
    syringe_bore_mm: PositiveFloat
    syringe_ml: PositiveFloat
    camera: CameraSettings

    tip: str = ""
    substrate: str = ""
    min_z_mm: float | None = None
    max_z_mm: float = 200
    e_steps_per_mm: PositiveFloat = 1600
    max_plunger_mm_s: PositiveFloat = 1
    travel_speed_mm_s: PositiveFloat = 60
    acceleration_mm_s2: PositiveFloat = 500
    cell_margin_mm: NonNegativeFloat = 2
    start_gcode: str = ""
    wipe_gcode: str = ""
    park_gcode: str = ""
    clear_bed_gcode: str = ""
    idle_purge: IdlePurge | None = None
    long_idle_minutes: PositiveFloat = 30
    remote: bool = False
    sim: SimSettings = SimSettings()

    @property
    def simulated(self) -> bool:
        return self.port == "sim"

    @property
    def substrate_z_mm(self) -> float:
        return self.print_z_mm - self.standoff_mm

    @property
    def lowest_z_mm(self) -> float:
        return self.substrate_z_mm if self.min_z_mm is None else self.min_z_mm

    @model_validator(mode="before")
    @classmethod
    def _fill_in_a_simulated_printer(cls, given: Any) -> Any:
        if (
            isinstance(given, dict)
            and given.get("port") == "sim"
            and isinstance(given.get("camera", {}), dict)
        ):
            return _SIMULATED_PRINTER | given | {"camera": _SIMULATED_CAMERA | given.get("camera", {})}
        return given

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        for name in ("travel_mm", "print_area_mm"):
            x0, y0, x1, y1 = getattr(self, name)
            if x0 >= x1 or y0 >= y1:
                raise ValueError(f"{name} is [x0, y0, x1, y1], with x0 < x1 and y0 < y1")
        places = {
            "print_area_mm": [self.print_area_mm[:2], self.print_area_mm[2:]],
            "camera.nozzle_clear_mm": [self.camera.nozzle_clear_mm] if self.camera.nozzle_clear_mm else [],
            "idle_purge.at_mm": [self.idle_purge.at_mm] if self.idle_purge else [],
        }
        for name, points in places.items():
            if not all(_contains(self.travel_mm, point) for point in points):
                raise ValueError(f"{name} must lie inside travel_mm")
        if self.idle_purge and _contains(self.print_area_mm, self.idle_purge.at_mm):
            raise ValueError("idle_purge.at_mm must lie outside print_area_mm, over a waste cup")
        if not self.lowest_z_mm <= self.print_z_mm < self.travel_z_mm <= self.max_z_mm:
            raise ValueError("heights must be in the order min_z_mm <= print_z_mm < travel_z_mm <= max_z_mm")
        return self


def _contains(area: Rectangle, point: Point) -> bool:
    return area[0] <= point[0] <= area[2] and area[1] <= point[1] <= area[3]


class LabSettings(Section):
    data_dir: Path = Path("beadloop-data")
    database: SecretStr | None = None
    notify: tuple[SecretStr, ...] = ()
    printers: dict[PrinterName, PrinterSettings] = Field(
        default_factory=lambda: {
            "sim": PrinterSettings.model_validate({"port": "sim", "sim": {"self_service": True}})
        },
        min_length=1,
    )

    @property
    def database_url(self) -> str | Path:
        """A file is given as a path, since a `?` or `%` in its name would mean something in an address."""
        return self.database.get_secret_value() if self.database else self.data_dir / "beadloop.db"

    def printer(self, name: str) -> PrinterSettings:
        if name not in self.printers:
            raise NotFoundError(f"There is no printer {name!r}. This lab has: {', '.join(self.printers)}.")
        return self.printers[name]

    def choose_printer(self, name: str | None) -> str:
        """The name may be left out where the lab has only one printer."""
        if name is None and len(self.printers) > 1:
            raise InputError(f"Name a printer with --printer: {', '.join(self.printers)}.")
        chosen = next(iter(self.printers)) if name is None else name
        self.printer(chosen)
        return chosen


def load_settings(file: Path | None = None) -> LabSettings:
    """Reads `file`, or else ./lab.toml, or else gives a lab with one simulated printer."""
    source = file or Path("lab.toml")
    try:
        given = tomllib.loads(source.read_text("utf-8-sig")) if file or source.exists() else {}
        if database := os.environ.get("BEADLOOP_DATABASE"):
            given["database"] = database
        settings = LabSettings.model_validate(given)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{source} is not valid TOML in UTF-8: {error}.") from error
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error.errors())}") from None
    # Beside the file, so that commands run from any folder share one bed map and one latch.
    return settings.model_copy(
        update={"data_dir": (source.parent / settings.data_dir.expanduser()).resolve()}
    )
