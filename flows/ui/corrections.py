"""Faults of Prefect's UI that our server corrects."""

import asyncio
import json
import re
import time
import uuid
from pathlib import Path

import prefect
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

DOUBLE_CLICK = 5
"""Seconds within which a browser's launches of one deployment are the same launch."""


def corrected(server: ASGIApp) -> ASGIApp:
    launches: dict[str, tuple[float, str]] = {}
    launching = asyncio.Lock()

    def once(path: str, body: bytes) -> bytes:
        """Submit stays enabled. The values play no part, since the form may be reset between two clicks."""
        if path not in launches or time.monotonic() > launches[path][0] + DOUBLE_CLICK:
            launches[path] = time.monotonic(), uuid.uuid4().hex
        return json.dumps(json.loads(body) | {"idempotency_key": launches[path][1]}).encode()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        path, answer = scope.get("path", ""), server
        if re.fullmatch(r"/\w+\.svg", path):  # it looks for its icons in the wrong place
            scope = {**scope, "path": f"/v2{path}"}
        elif re.fullmatch(r"/favicon[\w-]*\.png", path):
            scope = {**scope, "path": f"/v2/ico{path}"}
        elif path == "/api/artifacts/filter":  # it sorts a run's artifacts by their ids, which are random
            body = await Request(scope, receive).body()
            receive = _giving(body.replace(b'"ID_DESC"', b'"CREATED_DESC"'), receive)
        elif path.endswith("/create_flow_run") and "origin" in Request(scope).headers:
            body = once(path, await Request(scope, receive).body())
            async with launching:  # two at once may each find the database locked by the other
                return await server(scope, _giving(body, receive), send)
        elif path == "/api/ui/schemas/validate":
            # While the form shows an error, Submit only clears it. The launch itself refuses a wrong value.
            answer = JSONResponse({"errors": [], "valid": True})
        elif re.fullmatch(r"/v2/assets/flow-run\._id-[\w-]+\.js", path):
            answer = _with_cancel(Path(prefect.__ui_v2_static_path__, path.removeprefix("/v2/"))) or server
        await answer(scope, receive, send)

    return app


def _giving(body: bytes, receive: Receive) -> Receive:
    first: list[Message] = [{"type": "http.request", "body": body}]

    async def given() -> Message:
        return first.pop() if first else await receive()

    return given


def _with_cancel(script: Path) -> Response | None:
    """A run's page offers Cancel only if it has a deployment. Ours watch for it themselves."""
    source = script.read_bytes() if script.is_file() else b""
    offered = re.sub(rb"(\.state_type\))&&\w+\.deployment_id", rb"\1", source, count=1)
    return Response(offered, media_type="text/javascript") if offered != source else None
