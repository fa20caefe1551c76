class LinkError(RuntimeError):
    """The printer cannot be reached or trusted. Where it stands is no longer known."""


class EmergencyStop(LinkError):
    """The link was stopped by `Link.emergency_stop`."""


class Halted(LinkError):
    """The firmware reported something that ends a job."""
