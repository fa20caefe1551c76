"""Jinja as the report and the console both use it."""

from base64 import b64encode
from datetime import datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from service.report.drawing import NARROW_PX, WIDE_PX, chart_csv, chart_svg


def environment(*packages: str) -> Environment:
    """Escapes every value, so that what users typed stays text."""
    jinja = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "service.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters |= {
        "um": _micrometres,
        "utc": _utc,
        "data_url": _data_url,
        "csv": chart_csv,
        "svg": lambda chart, narrow=False: Markup(chart_svg(chart, NARROW_PX if narrow else WIDE_PX)),
    }
    return jinja


def _micrometres(value_mm: float | None) -> str:
    return "–" if value_mm is None else f"{round(1000 * value_mm)} µm"


def _utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _data_url(content: str | bytes, media_type: str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{b64encode(data).decode()}"
