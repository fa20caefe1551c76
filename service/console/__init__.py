"""The operator's console. Its pages only read; their buttons call the REST API."""

from fastapi import FastAPI

from service.console import assets, signing_in
from service.console.pages import (
    calibration,
    campaigns,
    drafts,
    episodes,
    materials,
    pieces,
    printers,
    schedules,
    windows,
)
from service.console.rendering import no_such_page

__all__ = ["mount"]


def mount(app: FastAPI) -> None:
    # Drafts come before campaigns, whose number would swallow /campaigns/new.
    pages = (printers, drafts, pieces, campaigns, episodes, materials, windows, schedules, calibration)
    for module in (assets, signing_in, *pages):
        app.include_router(module.router, include_in_schema=False)
    app.add_exception_handler(404, no_such_page)
