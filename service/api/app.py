"""Builds the web application."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel

from service import console
from service.api.access import Keys
from service.api.routes import (
    campaigns,
    commissioning,
    episodes,
    events,
    explorations,
    exports,
    health,
    materials,
    metrics,
    printers,
    reports,
    schedules,
    shapes,
    studies,
    tokens,
)
from service.errors import ConflictError, InputError, NotFoundError, explain
from service.lab.lab import SOFTWARE_VERSION, Lab
from service.lab.schedules import fire_due
from service.lab.shapes import store_builtin_shapes
from service.lab.thinker import Thinker
from service.shapes import MAX_FILE_BYTES
from service.storage.database import UNAVAILABLE

_ROUTES = (
    shapes,
    campaigns,
    episodes,
    reports,
    exports,
    schedules,
    explorations,
    studies,
    printers,
    commissioning,
    materials,
    events,
    metrics,
    tokens,
    health,
)
_STATUS = {NotFoundError: 404, ConflictError: 409, InputError: 422}
_KEYS_REFRESH_S = 2.0
_SCHEDULES_POLL_S = 1.0

log = logging.getLogger(__name__)


class Problem(BaseModel):
    detail: str


def create_app(lab: Lab, admin_token: str | None = None) -> FastAPI:
    app = FastAPIOffline(
        title="beadloop",
        version=SOFTWARE_VERSION,
        description="Press **Authorize** and paste a token. The built-in shapes are already stored.",
        redoc_url=None,
        lifespan=_lifespan,
        max_body_size=2 * MAX_FILE_BYTES,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    app.state.lab, app.state.keys, app.state.thinker = lab, Keys(lab, admin_token), Thinker()
    app.state.closing = False  # ends the event streams, which would keep the server from stopping
    with lab.db.write() as session:
        store_builtin_shapes(session)
    app.state.keys.refresh()
    problem = {"model": Problem, "description": "One message that names the cause."}
    for module in _ROUTES:
        app.include_router(module.router, prefix="/api", responses={"4XX": problem, 503: problem})
    console.mount(app)
    for kind, status in _STATUS.items():
        app.add_exception_handler(kind, _replying(status, str))
    app.add_exception_handler(RequestValidationError, _replying(422, lambda error: explain(error.errors())))
    for outage in UNAVAILABLE:
        app.add_exception_handler(outage, _replying(503, lambda _: "The database is unavailable or full."))
    return app


def _replying(
    status: int, message: Callable[..., str]
) -> Callable[[Request, Exception], Awaitable[Response]]:
    async def reply(request: Request, error: Exception) -> Response:
        # A message may quote a name that is not valid Unicode.
        return JSONResponse({"detail": message(error).encode(errors="replace").decode()}, status)

    return reply


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    chores = [
        asyncio.create_task(_repeat(app.state.keys.refresh, _KEYS_REFRESH_S)),
        asyncio.create_task(_repeat(lambda: fire_due(app.state.lab), _SCHEDULES_POLL_S)),
    ]
    try:
        yield
    finally:
        for chore in chores:
            chore.cancel()
        app.state.thinker.close()


async def _repeat(chore: Callable[[], object], every_s: float) -> None:
    while True:
        try:
            with suppress(*UNAVAILABLE):
                await asyncio.to_thread(chore)
        except Exception:
            log.exception("A background task failed, and will be tried again.")
        await asyncio.sleep(every_s)
