"""Errors whose message is meant for the user. The API gives each its status; the CLI prints one line."""

from collections.abc import Mapping, Sequence
from typing import Any


class InputError(ValueError):
    """The request, file or setting is wrong."""


class NotFoundError(InputError):
    """It names something that does not exist."""


class ConflictError(InputError):
    """It is well formed, but the lab's present state does not allow it."""


class Interrupted(Exception):
    """Work was left early because a pause, abort, stop or shutdown was asked for."""


def explain(problems: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's findings as one line. The values are left out, since they may be secrets."""
    parts = []
    for problem in problems[:5]:
        place = ".".join(str(part) for part in problem["loc"] if part != "body")
        message = problem["msg"].removeprefix("Value error, ")
        parts.append(f"{place}: {message}" if place else message)
    return "; ".join(parts)
