"""What users may ask of a study, and its limits."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from service.lab.requests import Id, Name, Request, example
from service.storage.database import MAX_ID
from service.tables import Column

MAX_TRIALS = 2000  # every ask refits, in a time that grows faster than the rows
MAX_BATCH = 100
MAX_PENDING = 500
MAX_PREDICTIONS = 2000
LARGEST = 1e30  # so that squares and sums stay finite
RESERVED = ("trial_id", "trial_state")  # columns of a study's table

Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST, strict=True)]
Settings = Annotated[dict[Name, Number], Field(max_length=20)]


class Input(Request):
    name: Name
    low: Number
    high: Number
    log: bool = False
    """Spread the runs, and model the outputs, over its logarithm."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.high - self.low <= 1e-9 * max(abs(self.low), abs(self.high), 1 / LARGEST):
            raise ValueError(f"{self.name!r} needs a high that is clearly above its low")
        if self.log and self.low < 1 / LARGEST:
            raise ValueError(f"{self.name!r} is on a log scale, so its low must be above 0")
        return self


class StudyRequest(Request):
    model_config = example(
        name="oven",
        inputs=[{"name": "heat", "low": 20, "high": 200}, {"name": "minutes", "low": 1, "high": 60}],
        outputs=["strength"],
    )

    name: Name
    inputs: list[Input] = Field(min_length=1, max_length=20)
    outputs: list[Name] = Field(min_length=1, max_length=10)
    criterion: Literal["alm", "alc", "ei"] = "alm"
    """`alm` goes where the prediction is least sure, `alc` where a run most lowers the variance everywhere,
    and `ei` where it is expected to beat the best so far. Several outputs count equally."""
    maximize: bool = True
    """For `ei`."""
    candidates: Literal["lhs", "d_optimal"] = "lhs"
    seed: int | None = Field(default=None, ge=0, le=MAX_ID)

    @property
    def input_names(self) -> list[str]:
        return [each.name for each in self.inputs]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        """Each must name one column of a table, where case and punctuation do not count."""
        names = [*RESERVED, *self.input_names, *self.outputs]
        for place, name in enumerate(names):
            if not any(map(str.isalnum, name)):
                raise ValueError(f"the name {name!r} needs a letter or a digit")
            for other in names[:place]:
                if Column(name).unit_in(other) == Column(other).unit_in(name) == "" or name == other:
                    raise ValueError(f"the names {other!r} and {name!r} are too alike to head two columns")
        return self


class Ask(Request):
    model_config = example(count=4)

    count: int = Field(default=1, ge=1, le=MAX_BATCH)


class Result(Request):
    trial_id: Id | None = None
    """Of a run that was asked for."""
    inputs: Settings | None = None
    """Of any other run. With `trial_id`, the settings that were used in the end."""
    outputs: Annotated[dict[Name, Number | None], Field(max_length=10)] | None
    """Null for a run that failed. An output that is null or left out is one that failed."""

    @model_validator(mode="after")
    def _check_run(self) -> Self:
        if self.trial_id is None and self.inputs is None:
            raise ValueError("give trial_id, or the run's inputs")
        return self


class Tell(Request):
    model_config = example(results=[{"inputs": {"heat": 120, "minutes": 30}, "outputs": {"strength": 4.2}}])

    results: list[Result] = Field(min_length=1, max_length=MAX_TRIALS)


class Predict(Request):
    model_config = example(points=[{"heat": 100, "minutes": 20}])

    points: list[Settings] = Field(min_length=1, max_length=MAX_PREDICTIONS)
