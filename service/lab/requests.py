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


class CampaignRequest(Request):
    model_config = example(printer="sim", shape_id=1, material="caulk", episodes=5)

    printer: Name
    material: Name
    """Any name. What is learned is kept under it."""
    episodes: int = Field(ge=1, le=100_000)
    """Stop after this many scored prints."""
    kind: Literal["learn", "validate"] = "learn"
    """`validate` prints nominal flow and the frozen learned plan in turn, and compares them."""
    shape_id: Id | None = None
    shape_ids: list[Id] = Field(default=[], max_length=100)
    """Several shapes in rotation, in place of `shape_id`."""
    width_mm: WidthMm | None = None
    """Where the drawing gives none; 1 by default."""
    speed_mm_s: SpeedMmS | None = None
    """Where the drawing gives none; 10 by default."""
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
    def _check_shapes(self) -> Self:
        if bool(self.shape_id) == bool(self.shape_ids):
            raise ValueError("give either shape_id or shape_ids")
        return self


class Confirmation(Request):
    model_config = example(bed_cleared=True)

    bed_cleared: bool | None = None
    """True by default if the printer waits because its bed is full."""
    syringe_ml: float | None = Field(default=None, gt=0)
    """What the syringe holds now; full by default if the printer waits for one."""
    lot: Name | None = None
    hold: Hold | None = None
    """If given, the go-ahead counts only while the printer waits for this reason."""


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
    planner: Name = "flow"


class Exclusion(Request):
    model_config = example(reason="A hair lay across the bead.")

    reason: Remark


class TokenRequest(Request):
    model_config = example(name="night shift", role="operator")

    name: Name
    role: Literal["viewer", "operator", "admin"]
