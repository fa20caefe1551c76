"""Turns templates into replies, and errors into pages that still have the emergency stop."""

import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy import select
from sqlalchemy.orm import Session

from service.api.access import CONSOLE_HEADER, COOKIE, Anyone
from service.console import words
from service.console.assets import STATIC
from service.errors import InputError, NotFoundError, explain
from service.lab.lab import SOFTWARE_VERSION
from service.lab.tokens import Caller
from service.report.templating import environment
from service.storage.database import UNAVAILABLE
from service.storage.tables import PrinterRow

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_JINJA = environment("service.console")
_JINJA.filters |= {"duration": words.duration, "happening": words.happening, "with_code": words.with_code}
_JINJA.globals |= {
    "static": STATIC,
    "version": SOFTWARE_VERSION,
    "console_header": CONSOLE_HEADER,
    "HOLDS": words.HOLDS,
    "KINDS": words.KINDS,
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screen:
    """What one caller is shown."""

    request: Request
    caller: Caller | None

    def page(self, session: Session, template: str, **values: object) -> Response:
        ours = PrinterRow.name.in_(self.request.app.state.lab.settings.printers)
        held = select(PrinterRow).where(ours, PrinterRow.hold.is_not(None)).order_by(PrinterRow.name)
        return self.render(template, 200, held=session.scalars(held).all(), **values)

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        """Needs no database."""
        common = {
            "me": self.caller,
            "may_operate": bool(self.caller and self.caller.may("operator")),
            "printer_names": list(self.request.app.state.lab.settings.printers) if self.caller else [],
            "held": [],
        }
        return HTMLResponse(_JINJA.get_template(template).render(common | values), status, _HEADERS)


async def _screen(request: Request, caller: Anyone) -> Screen:
    return Screen(request, caller)


SignedIn = Annotated[Screen, Depends(_screen)]


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_for_people(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                if error.status_code != 401:
                    raise
                wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
                return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
            except InputError as error:
                return _error_page(request, 404 if isinstance(error, NotFoundError) else 422, str(error))
            except RequestValidationError as error:
                return _error_page(request, 422, explain(error.errors()))
            except UNAVAILABLE:
                return _error_page(request, 503, "The database is unavailable or full.")
            except Exception:
                log.exception("The page %s failed.", request.url.path)
                return _error_page(request, 500, "The server's log has the cause.")

        return handle_for_people


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)


async def no_such_page(request: Request, error: Any) -> Response:
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        return _error_page(request, 404, "There is no page at this address.")
    return await http_exception_handler(request, error)


def _error_page(request: Request, status: int, message: str) -> Response:
    caller = request.app.state.keys.remembered(request.cookies.get(COOKIE, ""))
    return Screen(request, caller).render("error.html", status, code=status, message=message)
