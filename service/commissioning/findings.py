"""One result of a check, and those that a printer's calibration gives."""

import math
from typing import Literal

from pydantic import BaseModel

from service.printer.profile import Profile
from vision.calibration import Board

_CALIBRATE_BED = "Run `beadloop calibrate bed`."
_GOOD_COVERAGE = 0.6
_FEWEST_SQUARES = 6


class Finding(BaseModel, frozen=True, use_attribute_docstrings=True):
    check: str
    status: Literal["ok", "warning", "problem", "unknown"]
    """A problem stops prints or spoils their numbers; a warning may. `unknown` could not be checked."""
    found: str
    mend: str | None = None


def ok(check: str, found: str) -> Finding:
    return Finding(check=check, status="ok", found=found)


def warning(check: str, found: str, mend: str) -> Finding:
    return Finding(check=check, status="warning", found=found, mend=mend)


def problem(check: str, found: str, mend: str) -> Finding:
    return Finding(check=check, status="problem", found=found, mend=mend)


def unknown(check: str, found: str, mend: str | None = None) -> Finding:
    return Finding(check=check, status="unknown", found=found, mend=mend)


def calibration_findings(profile: Profile) -> list[Finding]:
    """In the order in which the steps are done."""
    return [_zero(profile), _lens(profile), _bed(profile), _bias(profile)]


def _zero(profile: Profile) -> Finding:
    settings, mend = profile.settings, "Run `beadloop calibrate zero`."
    if not profile.calibration.zero_basis:
        found = (
            f"The tip was never zeroed, so the bed is taken to be level at Z = {settings.substrate_z_mm:g}."
        )
        return warning("zero", found, mend)
    if changed := profile.zero_outdated:
        return problem("zero", f"Since the tip was zeroed, {changed} changed.", mend)
    x0, y0, x1, y1 = settings.print_area_mm
    low, *_, high = sorted(profile.surface_z_mm(x, y) for x in (x0, x1) for y in (y0, y1))
    found = f"Over the print area the substrate lies from Z = {low:z.2f} to {high:z.2f}."
    if (needed_mm := low + settings.standoff_mm) < settings.lowest_z_mm:
        return problem(
            "zero",
            f"{found} Prints at its low end would pass the lowest Z, {settings.lowest_z_mm:g}.",
            f"Level the bed, or set min_z_mm = {math.floor(100 * needed_mm) / 100:g} in lab.toml.",
        )
    if broken := profile.broken_limit:
        return problem("zero", f"{found} {broken}", "Raise that move, or set min_z_mm if it is meant.")
    return ok("zero", found)


def _lens(profile: Profile) -> Finding:
    lens, size_px = profile.calibration.lens, profile.detected.size_px
    option = board_option(profile, Board())
    mend = f"Print `beadloop calibrate board{option}`, then run `beadloop calibrate lens{option}`."
    if lens is None:
        return warning("lens", "The lens is taken to be free of distortion.", mend)
    if size_px and lens.size_px != size_px:
        return warning("lens", f"{other_size(lens.size_px, size_px)} It is not used.", mend)
    if lens.coverage < _GOOD_COVERAGE:
        found = f"The board came only {lens.coverage:.0%} of the way to the picture's corners."
        return warning("lens", found, f"Run `beadloop calibrate lens{option}` with the board in each corner.")
    (fx, fy), (cx, cy) = lens.focal_px, lens.centre_px
    return ok(
        "lens",
        f"Focal length {fx:.1f} x {fy:.1f} px, centre at {cx:.1f}, {cy:.1f}; "
        f"the board's corners fit to {lens.residual_px:.2f} px.",
    )


def board_option(profile: Profile, board: Board) -> str:
    """The option for a finer board, if too few squares of this one fit into the picture."""
    view_mm = min(profile.camera.size_px) / profile.camera.px_per_mm
    if view_mm >= _FEWEST_SQUARES * board.square_mm:
        return ""
    return f" --square {max(1, round(view_mm / board.rows))}"


def _bed(profile: Profile) -> Finding:
    camera, lens = profile.calibration.camera, profile.calibration.lens
    size_px = profile.detected.size_px
    if camera is None:
        return warning(
            "bed", "Scale and offset are those of lab.toml, and were never measured.", _CALIBRATE_BED
        )
    if changed := profile.camera_outdated:
        return problem("bed", f"Since the camera was calibrated, {changed} changed.", _CALIBRATE_BED)
    if size_px and camera.size_px != size_px:
        return problem("bed", other_size(camera.size_px, size_px), f"Restore that size. Or: {_CALIBRATE_BED}")
    if lens and lens.size_px == camera.size_px and lens != camera.lens:
        mend = "Run `beadloop calibrate bed`, with --reuse-marks if they are still there."
        return warning("bed", "The lens was calibrated later, and is not in use yet.", mend)
    x_mm, y_mm = camera.centre_mm
    return ok("bed", f"{camera.px_per_mm:.2f} px/mm, and the camera's offset is {x_mm:z.2f}, {y_mm:z.2f} mm.")


def _bias(profile: Profile) -> Finding:
    if bias_mm := profile.camera.width_bias_mm:
        way = "wide" if bias_mm > 0 else "narrow"
        return ok(
            "bias", f"The camera sees beads {1000 * abs(bias_mm):.0f} µm too {way}, which is corrected."
        )
    mend = "Run `beadloop calibrate line`, measure the line, and give that to `beadloop calibrate bias`."
    return warning("bias", "Widths have not been compared with a line of known width.", mend)


def other_size(calibrated_px: tuple[int, int], present_px: tuple[int, int]) -> str:
    return "It was calibrated at {} x {} px, and the camera gives {} x {}.".format(
        *calibrated_px, *present_px
    )
