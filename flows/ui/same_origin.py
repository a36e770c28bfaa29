"""Prefect's server, closed to pages of other origins. It can start runs, and runs cost money."""

import gc
import os
import pkgutil
import threading
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from tooltrial.flows.ui.corrections import corrected
from tooltrial.model.errors import TooltrialError

_writing = threading.Lock()


def app() -> ASGIApp:
    gc.set_threshold(50_000)  # it starts a fifth sooner
    from prefect.server.api.server import create_app

    prefect = corrected(create_app(final=True))

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_ours(Headers(scope=scope)):
            answer = await run_in_threadpool(_report) if scope.get("path") == "/report" else prefect
            await answer(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            await PlainTextResponse("Only pages of this server may call it.", 403)(scope, receive, send)

    return checked


def _report() -> Response:
    """Made anew for each visit, so that it never calls ready what no longer is."""
    home = Path(os.environ["PREFECT_HOME"])
    try:
        with _writing:
            written = pkgutil.resolve_name("tooltrial:Study")(home.parents[1]).report(home / "report.html")
            return HTMLResponse(Path(written.path).read_bytes())
    except TooltrialError as error:
        return PlainTextResponse(str(error), 409)


def _is_ours(headers: Headers) -> bool:
    """CORS alone hides the reply, but lets a simple POST through, and a name rebound to loopback."""
    host = headers.get("host", "")
    on_loopback = host.partition(":")[0] in ("127.0.0.1", "localhost")
    framed = headers.get("sec-fetch-dest") in ("iframe", "frame", "embed", "object")
    return on_loopback and not framed and headers.get("origin", f"http://{host}") == f"http://{host}"
