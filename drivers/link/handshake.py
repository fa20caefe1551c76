"""Finds out what the firmware is and sets it up, moving nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from drivers.gcode import Command
from drivers.link.dialects import COLD_ALLOWED, Dialect, Setting, detect
from drivers.link.errors import EmergencyStop, Halted, LinkError
from drivers.link.sender import Patience, Sender
from drivers.link.wire import Wire

_PATIENCE = Patience(probe_s=1.0, due_s=2.0)
_MAX_READINGS = 12
_RESTART_TRIES, _RESTART_WAIT_S = 15, 2.0


@dataclass(frozen=True)
class Firmware:
    """What the firmware says of itself. None stands for what it does not report."""

    name: str
    dialect: str
    e_steps_per_mm: float | None
    avr_steps_per_mm: float | None  # of X and Y, where the firmware may be on a board with a lowest step rate
    acceleration_mm_s2: float | None
    max_speed_mm_s: float | None
    max_z_speed_mm_s: float | None
    max_plunger_mm_s: float | None
    emergency_parser: bool  # M112 acts at once
    cold_extrusion_allowed: bool | None
    recovery: str  # the way back from an emergency stop


class Handshake:
    def __init__(self, wire: Wire, sender: Sender) -> None:
        self._wire = wire
        self._sender = sender

    def perform(self, recover: bool) -> Firmware:
        self._greet(recover)
        name, dialect, announces_parser = self._ask("M115", _identity)
        self._sender.dialect = dialect
        if recover and not dialect.restart_reboots:
            self._restart(dialect, wait_s=0.0)
        try:
            self._set_up(dialect)
        except Halted as halt:
            if not (recover and dialect.restart_reboots):
                raise Halted(f"{halt}\n{dialect.recovery}") from None
            self._reboot(dialect)

        values: dict[str, float] = {}
        for query in dict.fromkeys(setting.query for setting in dialect.settings):
            for field, value in self._read_settings(query, dialect).items():
                values[field] = min(value, values.get(field, value))
        return Firmware(
            name=name,
            dialect=dialect.name,
            e_steps_per_mm=values.get("e_steps_per_mm"),
            avr_steps_per_mm=values.get("avr_steps_per_mm"),
            acceleration_mm_s2=values.get("acceleration_mm_s2"),
            max_speed_mm_s=values.get("max_speed_mm_s"),
            max_z_speed_mm_s=values.get("max_z_speed_mm_s"),
            max_plunger_mm_s=values.get("max_plunger_mm_s"),
            emergency_parser=announces_parser or dialect.emergency_parser,
            cold_extrusion_allowed=self._ask(dialect.cold_query, _cold_allowed)
            if dialect.cold_query
            else None,
            recovery=dialect.recovery,
        )

    def _greet(self, recover: bool) -> None:
        self._wire.booting = True
        try:
            self._sender.greet()
        except Halted:  # some firmware refuses everything but its restart, even to say what it is
            if not recover:
                raise
            self._restart(self._sender.dialect, _RESTART_WAIT_S)

    def _set_up(self, dialect: Dialect) -> None:
        self._wire.booting = False
        for text in dialect.setup:
            self._sender.send(Command(text), _PATIENCE)

    def _restart(self, dialect: Dialect, wait_s: float) -> None:
        self._wire.booting = True
        self._wire.write(dialect.restart)
        self._greet_after(wait_s)

    def _greet_after(self, wait_s: float) -> None:
        self._wire.booting = True
        deadline = self._wire.now() + max(wait_s, 0.1)
        while self._wire.read(deadline) is not None and self._wire.now() < deadline:
            pass
        self._wire.halt = None
        self._sender.greet()

    def _reboot(self, dialect: Dialect) -> None:
        try:
            self._restart(dialect, _RESTART_WAIT_S)
            for _ in range(_RESTART_TRIES):
                try:
                    return self._set_up(dialect)
                except Halted:  # Klipper answers, with errors, while it is still starting
                    self._greet_after(_RESTART_WAIT_S)
            self._set_up(dialect)
        except EmergencyStop:
            raise
        except LinkError as error:
            raise LinkError(
                f"The printer was sent {dialect.restart} and is not back yet. Confirm again shortly. {error}"
            ) from error

    def _read_settings(self, query: str, dialect: Dialect) -> dict[str, float]:
        return self._ask(query, lambda text: _values(text, [s for s in dialect.settings if s.query == query]))

    def _ask[T](self, query: str, parse: Callable[[str], T]) -> T:
        """Replies carry no checksum, so an answer counts once it has come twice running."""
        readings: list[T] = []
        for _ in range(_MAX_READINGS):
            readings.append(parse("\n".join(self._sender.send(Command(query), _PATIENCE).text)))
            if readings[-2:] == [readings[-1]] * 2:
                return readings[-1]
        raise LinkError(f"The printer's answer to {query} keeps changing. Check the cable and the baud rate.")


def _identity(m115: str) -> tuple[str, Dialect, bool]:
    name = re.search(r"FIRMWARE_NAME:(.*?)(?= \(| (?!FIRMWARE_VERSION)[A-Z_]+:|$)", m115, re.MULTILINE)
    words = name[1].replace("FIRMWARE_VERSION:", " ").split() if name else []
    return " ".join(words)[:80] or "unknown", detect(m115), "Cap:EMERGENCY_PARSER:1" in m115


def _values(text: str, settings: list[Setting]) -> dict[str, float]:
    found: dict[str, list[float]] = {}
    for setting in settings:
        if match := re.search(setting.pattern, text):
            found.setdefault(setting.name, []).extend(
                float(value) * setting.scale for value in match.groups()
            )
    return {name: min(values) for name, values in found.items() if min(values) > 0}


def _cold_allowed(text: str) -> bool | None:
    match = re.search(COLD_ALLOWED, text)
    return match[1] in ("enabled", "allowed") if match else None
