"""A learned material in an operator's terms."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from optimizer.flow import parameters as p
from optimizer.flow.model import read_model
from optimizer.printing import ModelData

Z_90 = 1.645


class Estimate(BaseModel):
    """A value and its 90% interval."""

    model_config = ConfigDict(frozen=True)

    value: float
    low: float
    high: float


class MaterialSummary(BaseModel):
    model_config = ConfigDict(frozen=True)

    lag_s: Estimate = Field(description="Time for the flow to cover 63% of a small change, at `at_flow_ul_s`")
    dead_time_s: Estimate = Field(description="Time before the bead answers the plunger at all")
    flow_gain: Estimate = Field(description="Bead laid per volume pushed; 1 is nominal")
    flow_index: Estimate = Field(description="1 is Newtonian, and less is shear-thinning")
    creep: Estimate = Field(description="Volume stored slowly, as a multiple of that stored at once")
    stored_ul: Estimate = Field(description="Volume to push before the paste leaves at `at_flow_ul_s`")
    at_flow_ul_s: float
    at_fill: float = Field(description="The part of the syringe that was full")
    scatter_percent: float = Field(description="Variation in measured width that no plan can remove")
    prints: int
    segments: int = Field(description="Segments that the camera could measure")
    prints_since_change: int | None = Field(description="Set once the material was seen to have changed")
    informed: bool = Field(description="False while no print has shown enough ink to learn from")


def describe(model: ModelData) -> MaterialSummary:
    known = read_model(model)
    values, root = known.values, np.array(known.root)

    def estimate(*indices: int, power: float = 1.0, times: float = 1.0) -> Estimate:
        """Of the product of parameters that are held as logarithms."""
        rows = list(indices)
        centre, reach = power * values[rows].sum(), Z_90 * np.linalg.norm(root[rows].sum(axis=0))
        value, low, high = times * np.exp([centre, centre - reach, centre + reach])
        return Estimate(value=value, low=low, high=high)

    dead_s, reach_s = values[p.DEAD_TIME], Z_90 * np.linalg.norm(root[p.DEAD_TIME])
    noise = known.noise
    return MaterialSummary(
        lag_s=estimate(p.LAG),
        dead_time_s=Estimate(value=dead_s, low=max(0.0, dead_s - reach_s), high=dead_s + reach_s),
        flow_gain=estimate(p.GAIN),
        flow_index=estimate(p.EXPONENT, power=-1),
        creep=estimate(p.CREEP),
        stored_ul=estimate(p.LAG, p.EXPONENT, times=known.reference.flow_ul_s),
        at_flow_ul_s=known.reference.flow_ul_s,
        at_fill=known.fill,
        scatter_percent=100 * np.linalg.norm([noise.white, noise.smooth, noise.print_gain]),
        prints=known.prints,
        segments=known.segments,
        prints_since_change=known.prints_since_change,
        informed=known.informed,
    )
