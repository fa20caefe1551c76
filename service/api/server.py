"""`beadloop serve`: the web application, with a worker process for each local printer."""

import gc
import os
import socket
from types import FrameType

import uvicorn

from service.api.app import create_app
from service.errors import InputError
from service.lab.lab import Lab
from service.lab.printers import stored_profile
from service.lab.tokens import first_token
from service.worker.hosts import supervised_workers


def serve(lab: Lab, host: str, port: int) -> None:
    with lab.db.read() as session:
        for name in lab.settings.printers:
            stored_profile(lab, session, name).check(name)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    admin_token = os.environ.get("BEADLOOP_TOKEN", "").strip()
    app = create_app(lab, admin_token)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

    with listener, supervised_workers(lab) as close_workers:

        class Server(uvicorn.Server):
            def handle_exit(self, sig: int, frame: FrameType | None) -> None:
                # The printers park at once, not when the last request has been answered.
                close_workers()
                app.state.closing = self.should_exit = True

        print(f"beadloop is at {address}, and Swagger at {address}/docs", flush=True)
        if not admin_token:
            with lab.db.write() as session:
                token = first_token(session)
            if token:
                print(
                    f"Sign in with this link, which is shown only once: {address}/sign-in#token={token}",
                    flush=True,
                )
        gc.freeze()  # a full collection over all that was imported would hold up an emergency stop
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
        Server(config).run([listener])
