"""What users may ask for. None of it can name a port, an address or raw G-code."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from service.storage.database import MAX_ID
from service.storage.states import Hold

Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$"),
]
Remark = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000, pattern=r"^[^\x00]*$")
]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
WidthMm = Annotated[float, Field(ge=0.02, le=20)]
SpeedMmS = Annotated[float, Field(ge=0.05, le=500)]
StandoffMm = Annotated[float, Field(gt=0, le=20)]
Flow = Annotated[float, Field(ge=0.01, le=10)]

MAX_TEST_LINES = 1000
_FOR_SHAPES = (
    "shape_id",
    "shape_ids",
    "speed_mm_s",
    "standoff_mm",
    "start_from",
    "target_error_mm",
    "plateau_episodes",
)


def _within_our_era(moment: AwareDatetime) -> AwareDatetime:
    if not 2000 <= moment.year < 3000:
        raise ValueError("the year must be from 2000 to 2999")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_within_our_era)]


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def example(**body: object) -> ConfigDict:
    """What Swagger fills in. It must work as it is, on a new lab with no settings."""
    return ConfigDict(json_schema_extra={"examples": [body]})  # type: ignore[list-item]


class Ranges(Request):
    """What an exploration tries, each as [low, high]. One that is left out is fitted to the printer."""

    speed_mm_s: tuple[SpeedMmS, SpeedMmS] | None = None
    """4 to 40 by default. Equal ends hold it fixed."""
    flow: tuple[Flow, Flow] | None = None
    """1 is what a slicer sends for the wanted width; 0.25 to 3 by default."""
    standoff_mm: tuple[StandoffMm, StandoffMm] | None = None
    """0.5 to 2.5 times the printer's by default. Equal ends hold it fixed."""
    lines: int = Field(default=8, ge=2, le=40)
    """Test lines in each print."""
    line_mm: float = Field(default=50, ge=25, le=500)
    """Their length. A longer line gives the flow more time to settle."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for name in ("speed_mm_s", "flow", "standoff_mm"):
            if (ends := getattr(self, name)) and ends[0] > ends[1]:
                raise ValueError(f"{name} is [low, high], and {ends[0]:g} is above {ends[1]:g}")
        if self.flow and self.flow[1] - self.flow[0] < 0.01:
            raise ValueError("flow needs a range, since the wanted width is found along it")
        return self


class CampaignRequest(Request):
    model_config = example(printer="sim", shape_id=1, material="caulk", episodes=5)

    printer: Name
    material: Name
    """Any name. What is learned is kept under it."""
    episodes: int = Field(ge=1, le=100_000)
    """Stop after this many scored prints."""
    kind: Literal["learn", "validate", "explore"] = "learn"
    """`validate` prints nominal flow and the frozen learned plan in turn, and compares them. `explore` maps
    the settings that give a clean bead of `width_mm`, with test lines in place of a shape."""
    explore: Ranges | None = None
    shape_id: Id | None = None
    shape_ids: list[Id] = Field(default=[], max_length=100)
    """Several shapes in rotation, in place of `shape_id`."""
    width_mm: WidthMm | None = None
    """Where the drawing gives none; 1 by default."""
    speed_mm_s: SpeedMmS | None = None
    """Where the drawing gives none; 10 by default."""
    standoff_mm: StandoffMm | None = None
    """In place of the printer's. What is learned at it belongs to a set-up of its own."""
    start_from: Id | None = None
    """An exploration, whose fastest clean settings give the speed, width and standoff that are left out."""
    planner: Name = "flow"
    seed: int | None = Field(default=None, ge=0, le=MAX_ID)
    target_error_mm: float | None = Field(default=None, gt=0)
    """Stop once the latest print of every shape has at most this RMS width error."""
    plateau_episodes: int | None = Field(default=None, ge=1, le=1000)
    """Stop when this many prints have not bettered the best by 5%."""
    ink_budget_ml: float | None = Field(default=None, gt=0, le=1e6)
    deadline: Moment | None = None
    """No print begins after this."""
    max_faults: int = Field(default=3, ge=1, le=1000)
    """Fail after this many prints in a row that stalled or could not be measured."""

    @property
    def shapes(self) -> list[int]:
        return [self.shape_id] if self.shape_id else self.shape_ids

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind != "explore":
            if self.explore:
                raise ValueError('explore goes with the kind "explore"')
            if bool(self.shape_id) == bool(self.shape_ids):
                raise ValueError("give either shape_id or shape_ids")
        elif given := [name for name in _FOR_SHAPES if getattr(self, name)]:
            raise ValueError(f"an exploration prints test lines over ranges, and takes no {given[0]}")
        elif self.episodes * (self.explore or Ranges()).lines > MAX_TEST_LINES:
            raise ValueError(f"an exploration has at most {MAX_TEST_LINES:,} lines: episodes times lines")
        return self


class ExplorationRequest(CampaignRequest):
    model_config = example(printer="sim", material="caulk", episodes=12, explore={"speed_mm_s": [4, 40]})

    kind: Literal["explore"] = "explore"


class Confirmation(Request):
    model_config = example(bed_cleared=True)

    bed_cleared: bool | None = None
    """True by default if the printer waits because its bed is full."""
    syringe_ml: float | None = Field(default=None, gt=0)
    """What the syringe holds now; full by default if the printer waits for one."""
    lot: Name | None = None
    hold: Hold | None = None
    """If given, the go-ahead counts only while the printer waits for this reason; null is for no reason."""


class Jog(Request):
    """Where the tip is to go. It crosses at travel height."""

    model_config = example(x_mm=100, y_mm=100)

    x_mm: float
    y_mm: float
    z_mm: float | None = None
    """Travel height by default."""


class PurgeRequest(Request):
    """Pushes ink where the tip stands."""

    model_config = example(volume_ul=20)

    volume_ul: float = Field(gt=0, le=2000)


class GcodeRequest(Request):
    model_config = example(printer="sim", shape_id=1, material="caulk")

    printer: Name
    shape_id: Id
    material: Name
    width_mm: WidthMm | None = None
    speed_mm_s: SpeedMmS | None = None
    standoff_mm: StandoffMm | None = None
    """In place of the printer's."""
    planner: Name = "flow"


class Exclusion(Request):
    model_config = example(reason="A hair lay across the bead.")

    reason: Remark


class TokenRequest(Request):
    model_config = example(name="night shift", role="operator")

    name: Name
    role: Literal["viewer", "operator", "admin"]
