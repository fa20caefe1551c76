"""The serial link to a printer's firmware."""

from drivers.link.dialects import DIALECTS, Dialect
from drivers.link.errors import EmergencyStop, LinkError
from drivers.link.handshake import Firmware
from drivers.link.link import Link, RunReport
from drivers.link.transport import PortInfo, Transport, list_ports, open_port

__all__ = [
    "DIALECTS",
    "Dialect",
    "EmergencyStop",
    "Firmware",
    "Link",
    "LinkError",
    "PortInfo",
    "RunReport",
    "Transport",
    "list_ports",
    "open_port",
]
