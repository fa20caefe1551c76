"""What is known about a material on a set-up, as bounded plain data."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from optimizer.flow.parameters import COUNT, HIGH, LOW, NAMES
from optimizer.printing import Floats, ModelData

FEATURES = 10
MAX_INDUCING_POINTS = 48
MAX_SCORES = 400

Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Positive = Annotated[float, Field(ge=1e-12, le=1e9)]
PerParameter = Annotated[list[Number], Field(min_length=COUNT, max_length=COUNT)]
PerInducingPoint = Annotated[list[Number], Field(min_length=1, max_length=MAX_INDUCING_POINTS)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Reference(_Part):
    """The typical bead, at which the parameters are stated."""

    flow_ul_s: Annotated[float, Field(ge=1e-9, le=1e6)]
    area_mm2: Annotated[float, Field(ge=1e-9, le=1e6)]


class Noise(_Part):
    """Standard deviations, as parts of the target width."""

    white: Positive = 0.02
    smooth: Positive = 0.02  # bed height and flow noise, correlated along the bead
    smooth_mm: Positive = 15.0
    edge: Positive = 0.03  # added at stroke ends and corners
    print_gain: Positive = 0.02  # of one whole print's log gain


class Residual(_Part):
    """The GP on what the flow model misses, through its inducing points."""

    lengthscale: Annotated[list[Positive], Field(min_length=FEATURES, max_length=FEATURES)]
    variance: Positive
    noise: Positive
    fitted_rows: Annotated[int, Field(ge=0)]  # how many rows there were when those were fitted
    amplitude: Positive  # the part of that variance that repeats from print to print
    points: Annotated[
        list[Annotated[list[Number], Field(min_length=FEATURES, max_length=FEATURES)]],
        Field(min_length=1, max_length=MAX_INDUCING_POINTS),
    ]
    weights: PerInducingPoint
    root: Annotated[list[PerInducingPoint], Field(max_length=MAX_INDUCING_POINTS)]

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if {len(self.weights), len(self.root), *map(len, self.root)} != {len(self.points)}:
            raise ValueError("the residual's arrays differ in size")
        return self


class FlowModel(_Part):
    format: Literal[1]
    planner: Literal["flow"]
    reference: Reference
    parameters: dict[str, float]  # for the next print, at `fill`
    root: Annotated[list[PerParameter], Field(min_length=COUNT, max_length=COUNT)]  # root rootᵀ = covariance
    prior_mean: PerParameter
    noise: Noise
    residual: Residual | None
    fill: Annotated[float, Field(ge=0, le=1)]
    load: int
    start: Annotated[float, Field(ge=-20, le=2)]  # the pressure that the next print should start from
    largest_prime_ul: Annotated[float, Field(ge=0, le=1e9)]
    prints: Annotated[int, Field(ge=1, le=10**9)]
    segments: Annotated[int, Field(ge=0, le=10**12)]
    prints_since_change: Annotated[int, Field(ge=1, le=10**9)] | None
    dry_prints: Annotated[int, Field(ge=0, le=10**9)]
    informed: bool  # some print has shown enough ink to plan from
    newest: Annotated[str, Field(max_length=32)]  # fingerprint of the last print that it learned from
    scores: Annotated[list[Annotated[float, Field(ge=0, le=100)]], Field(max_length=MAX_SCORES)]
    surprises: Annotated[int, Field(ge=0, le=10**9)]  # prints in a row that it forecast badly

    @model_validator(mode="after")
    def _parameters_are_in_range(self) -> Self:
        if set(self.parameters) != set(NAMES):
            raise ValueError(f"the parameters must be exactly {', '.join(NAMES)}")
        outside = (self.values < LOW - 1e-9) | (self.values > HIGH + 1e-9)
        if outside.any():
            raise ValueError(f"{NAMES[outside][0]} is out of range")
        if np.abs(self.root).max() > 10:
            raise ValueError("the uncertainty is out of range")
        return self

    @property
    def values(self) -> Floats:
        return np.array([self.parameters[name] for name in NAMES])


def read_model(data: Any) -> FlowModel:
    try:
        return FlowModel.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:80] or "the model"
        raise ValueError(f"This is not a usable flow model ({place}: {first['msg']}).") from None


def check_model(data: Any) -> ModelData:
    """An imported model in its stored form. Raises ValueError, naming what is wrong."""
    return read_model(data).model_dump()
