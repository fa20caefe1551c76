"""What an episode stores of its plan, as plain JSON."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from optimizer.printing import Actions, Forecast, Path, Plunger, Purge
from service.storage.tables import Json
from vision import CameraModel, Track


@dataclass(frozen=True)
class PrintRecord:
    track: Track  # on the bed
    camera: CameraModel
    path: Path
    plunger: Plunger
    actions: Actions  # in whole motor steps
    forecast: Forecast | None
    detail: Json  # belongs to the campaign's kind

    def to_data(self) -> Json:
        return {
            "track": _plain(self.track),
            "camera": self.camera.model_dump(mode="json"),
            "path": _plain(self.path) | {"purge": _plain(self.path.purge)},
            "plunger": _plain(self.plunger),
            "actions": _plain(self.actions),
            "forecast": self.forecast and _plain(self.forecast),
            "detail": self.detail,
        }

    @classmethod
    def from_data(cls, data: Json) -> PrintRecord:
        return cls(
            track=_build(Track, data["track"]),
            camera=CameraModel.model_validate(data["camera"]),
            path=_build(Path, data["path"] | {"purge": Purge(**data["path"]["purge"])}),
            plunger=_build(Plunger, data["plunger"]),
            actions=_build(Actions, data["actions"]),
            forecast=data["forecast"] and _build(Forecast, data["forecast"]),
            detail=data["detail"],
        )


def _plain(value: Any) -> Json:
    return {field.name: np.asarray(getattr(value, field.name)).tolist() for field in fields(value)}


def _build[Value](kind: type[Value], data: Json) -> Value:
    return kind(
        **{name: np.array(value) if isinstance(value, list) else value for name, value in data.items()}
    )
