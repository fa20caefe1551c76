"""Which header cell names which column, and in what unit."""

import re
import unicodedata
from dataclasses import dataclass

from service.errors import InputError

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1e3, "um": 1e-3, "in": 25.4, "pt": 25.4 / 72, "px": 25.4 / 96}

# Pixels and points are left out: in a table they are a camera's or a plot's, of no known size.
_LENGTHS = {unit: MM_PER_UNIT[unit] for unit in ("mm", "cm", "m", "um", "in")}
_TIMES = {"s": 1.0, "ms": 1e-3, "min": 60.0, "h": 3600.0}
_VOLUMES = {"ul": 1.0, "nl": 1e-3, "ml": 1e3, "mm3": 1.0}
_QUANTITIES = [
    _LENGTHS,
    _TIMES,
    _VOLUMES,
    *(
        {
            f"{unit}_{time}": size / seconds
            for unit, size in amounts.items()
            for time, seconds in _TIMES.items()
        }
        for amounts in (_LENGTHS, _VOLUMES)
    ),
]
_SPELLINGS = {
    r"millimet(er|re)s?": "mm",
    r"centimet(er|re)s?": "cm",
    r"micromet(er|re)s?|microns?": "um",
    r"met(er|re)s?": "m",
    r"inch(es)?": "in",
    r"sec(onds?)?": "s",
    r"minutes?": "min",
}
_UNCONVERTIBLE = {"px", "pixel", "pixels", "pt", "mil", "mils", "thou", "ft", "nm", "dm", "km", "%"}


@dataclass(frozen=True)
class Column:
    """A wanted column. Its numbers come in `unit`; a name such as `speed_mm_s` implies its own."""

    name: str
    unit: str | None = None
    aliases: tuple[str, ...] = ()

    def unit_in(self, header: str) -> str | None:
        """The unit that the header gives this column: "" if it gives none, None if it names another."""
        key, (stem, _) = _key(header), self._stem_and_unit()
        if key == _key(self.name) == stem:
            return ""
        before_bracket = _key(re.split(r"[(\[{/]", header)[0])
        for name in (stem, *map(_key, self.aliases)):
            if key == name:
                return ""
            if key.startswith(f"{name}_"):
                unit = _standard_unit(key.removeprefix(f"{name}_"))
                if before_bracket == name or unit in _UNCONVERTIBLE or _quantity(unit):
                    return unit
        return None

    def factor(self, header: str) -> float:
        """What turns the numbers under this header into the column's unit."""
        given, (_, wanted) = self.unit_in(header), self._stem_and_unit()
        if not given or given == wanted:
            return 1.0
        sizes = _quantity(wanted)
        if given not in sizes:
            advice = f"Give it in {wanted.replace('_', '/')}." if wanted else f"Call it {self.name!r}."
            raise InputError(f"The column {header!r} is in a unit that cannot be converted. {advice}")
        return sizes[given] / sizes[wanted]

    def _stem_and_unit(self) -> tuple[str, str]:
        words = _key(self.name).split("_")
        if self.unit is None:
            for cut in range(1, len(words)):
                if _quantity(unit := "_".join(words[cut:])):
                    return "_".join(words[:cut]), unit
        return "_".join(words), self.unit or ""


def _key(header: str) -> str:
    """`Speed (µm/s)` gives `speed_um_s`."""
    text = unicodedata.normalize("NFKC", header).casefold().replace("μ", "u").replace('(")', "(in)")
    return "_".join(re.findall(r"(?:[^\W_]|\ufffd)+|%", text))


def _standard_unit(key: str) -> str:
    words = [word for word in key.split("_") if word != "per"]
    if len(words) > 1 and words[0] == "in" and words[1] not in _TIMES:  # "x in mm", but not "in/s"
        del words[0]
    return "_".join(
        next((unit for spelling, unit in _SPELLINGS.items() if re.fullmatch(spelling, word)), word)
        for word in words
    )


def _quantity(unit: str) -> dict[str, float]:
    return next((sizes for sizes in _QUANTITIES if unit in sizes), {})
