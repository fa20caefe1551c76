"""Guided zeroing: at each point the operator lowers the tip onto a gauge. A plane through them is stored."""

import numpy as np

from drivers.gcode import fit_bed_plane
from service.commissioning.calibrations import store_step
from service.commissioning.printing import home_without_ink
from service.commissioning.requests import ZeroingRequest, ZeroingStep
from service.errors import ConflictError, InputError
from service.lab.events import WORKER
from service.printer.printer import Zeroing
from service.settings import Point, PrinterSettings
from service.storage.tables import Json
from service.worker.station import Station

_FIRST_CLEARANCE_MM = 5.0  # above travel height, since a new tip may be longer than the last
_CLEARANCE_MM = 3.0  # above the highest point so far
_INSET = 0.1  # of the print area, so that the gauge lies on the substrate
_MAX_LEVERAGE = 4.0  # by which the plane may magnify a touch's error, anywhere in the print area


def start_zeroing(station: Station, arguments: Json) -> Json:
    request, settings = ZeroingRequest.model_validate(arguments), station.settings
    machine = station.printer.profile.machine
    points_mm = request.points_mm or _corners_mm(settings)
    z_mm = max(machine.safe_z_mm, settings.travel_z_mm) + request.gauge_mm + _FIRST_CLEARANCE_MM
    z_mm = min(round(z_mm, 1), machine.max_z_mm)
    for point in points_mm:
        machine.check_point(*point, z_mm)
    _check_spread(points_mm, settings)
    home_without_ink(station)
    zeroing = Zeroing(
        points_mm=points_mm,
        z_mm=z_mm,
        start_z_mm=z_mm,
        lowest_z_mm=settings.lowest_z_mm,
        gauge_mm=request.gauge_mm,
    )
    return _go(station, zeroing)


def step_zeroing(station: Station, arguments: Json) -> Json:
    zeroing = _under_way(station)
    z_mm = round(zeroing.z_mm + ZeroingStep.model_validate(arguments).by_mm, 3)
    if z_mm < round(zeroing.lowest_z_mm, 3):
        raise ConflictError(
            f"Z = {z_mm:g} mm is below the lowest Z, {zeroing.lowest_z_mm:g} mm. If the gauge is still loose "
            "there, use a thicker one, or lower min_z_mm in lab.toml."
        )
    return _go(station, zeroing.model_copy(update={"z_mm": z_mm}))


def touch(station: Station, arguments: Json) -> Json:
    """The tip is on the gauge. It goes on to the next point, or after the last the plane is stored."""
    zeroing = _under_way(station)
    if zeroing.z_mm == zeroing.start_z_mm:
        raise ConflictError("The tip has not been lowered at this point. Lower it until the gauge drags.")
    touched_mm = [*zeroing.touched_mm, zeroing.z_mm]
    clear_mm = min(round(max(touched_mm) + _CLEARANCE_MM, 3), station.settings.max_z_mm)
    zeroing = zeroing.model_copy(update={"touched_mm": touched_mm, "z_mm": clear_mm, "start_z_mm": clear_mm})
    if len(touched_mm) < len(zeroing.points_mm):
        return _go(station, zeroing)
    station.printer.jog(*zeroing.points_mm[-1], clear_mm)
    _store(station, zeroing)
    return zeroing.model_copy(update={"done": True}).model_dump()


def cancel_zeroing(station: Station, arguments: Json) -> Json:
    if (zeroing := station.printer.zeroing) and station.printer.homed:
        z_mm = min(zeroing.z_mm + _CLEARANCE_MM, station.settings.max_z_mm)
        station.printer.jog(*zeroing.points_mm[len(zeroing.touched_mm)], z_mm)
    return {}


def _corners_mm(settings: PrinterSettings) -> list[Point]:
    low, high = np.reshape(settings.print_area_mm, (2, 2))
    (x0, y0), (x1, y1) = np.round([low + _INSET * (high - low), high - _INSET * (high - low)], 1).tolist()
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def _check_spread(points_mm: list[Point], settings: PrinterSettings) -> None:
    fit_bed_plane([(*point, 0.0) for point in points_mm])  # refuses points in a row
    x0, y0, x1, y1 = settings.print_area_mm
    corners = np.array([(x, y, 1) for x in (x0, x1) for y in (y0, y1)])
    weights = corners @ np.linalg.pinv([(*point, 1) for point in points_mm])
    if np.linalg.norm(weights, axis=1).max() > _MAX_LEVERAGE:
        raise InputError(
            "The points cover too little of the print area to tell its height everywhere. Spread them "
            "toward its corners, or make print_area_mm smaller."
        )


def _under_way(station: Station) -> Zeroing:
    if station.printer.zeroing is None or not station.printer.homed:
        raise ConflictError(
            f"{station.name} is not being zeroed, or has been moved since. Start the zeroing."
        )
    return station.printer.zeroing


def _go(station: Station, zeroing: Zeroing) -> Json:
    station.printer.jog(*zeroing.points_mm[len(zeroing.touched_mm)], zeroing.z_mm)
    station.printer.zeroing = zeroing
    return zeroing.model_dump()


def _store(station: Station, zeroing: Zeroing) -> None:
    surface = np.column_stack([zeroing.points_mm, np.subtract(zeroing.touched_mm, zeroing.gauge_mm)])
    a, b, c = fit_bed_plane(surface)
    report = {
        "surface_mm": surface.round(3).tolist(),
        "gauge_mm": zeroing.gauge_mm,
        "residual_mm": float(np.abs(surface @ (a, b, -1) + c).max()),
    }
    plane, basis = (a, b, c - station.settings.substrate_z_mm), station.printer.profile.zero_basis
    with station.change() as (session, _):
        store_step(session, station.name, "zero", WORKER, report, bed_plane=plane, zero_basis=basis)
