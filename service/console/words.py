"""The lab's states and events as the console words them."""

from markupsafe import Markup

from service.storage.states import Hold
from service.storage.tables import EventRow

KINDS = {"learn": "Learning", "validate": "Validation", "explore": "Window map"}
HOLDS = {
    Hold.EMERGENCY_STOP: "Emergency stop",
    Hold.CRASH: "The worker stopped",
    Hold.PRINTER_FAULT: "Printer fault",
    Hold.BED_FULL: "The bed is full",
    Hold.SYRINGE_LOW: "The syringe is low",
    Hold.MATERIAL_CHANGE: "Another material is needed",
    Hold.CLOG: "The tip may be clogged",
    Hold.CAMERA_FAULT: "Camera fault",
    Hold.CAMPAIGN_FAILED: "A campaign failed",
    Hold.ZEROING: "The tip was being zeroed",
    Hold.RESTORED: "The lab was restored from a backup",
}

_COMMANDS = {
    "printer.home": "Told to home.",
    "printer.jog": "Told to move.",
    "printer.purge": "Told to purge.",
    "printer.snapshot": "Told to take a photo.",
    "printer.doctor": "Told to check itself.",
    "printer.rehearse": "Told to trace a shape.",
    "printer.calibrate_bed": "Told to measure marks.",
    "printer.print_line": "Told to print a line.",
    "printer.calibrate_bias": "Given a line's true width.",
}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def with_code(text: str) -> Markup:
    """Messages put commands between backticks."""
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in enumerate(parts)
    )


def happening(event: EventRow) -> str:
    if event.kind in _COMMANDS:
        return _COMMANDS[event.kind]
    subject, _, what = event.kind.replace("_", " ").partition(".")
    detail = event.detail
    if subject == "episode":
        subject = f"print {detail.get('number', '')}".strip()
    elif subject == "campaign":
        subject = f"campaign {event.campaign_id}"
    if what == "requested":
        what = f"asked to be {detail['state']}"
    done = ["The bed was cleared."] if detail.get("bed_cleared") else []
    if detail.get("syringe_ml"):
        done.append(f"A syringe of {detail['syringe_ml']:g} ml was loaded.")
    if detail.get("message") and detail.get("reason") != "episodes":
        done.append(detail["message"])
    return " ".join([f"{subject.capitalize()}: {what}.", *done])
