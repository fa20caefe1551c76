"""Errors whose message is meant for the user. The API gives each its status; the CLI prints one line."""


class InputError(ValueError):
    """The request, file or setting is wrong."""


class NotFoundError(InputError):
    """It names something that does not exist."""


class ConflictError(InputError):
    """It is well formed, but the lab's present state does not allow it."""
