"""Two faults of Prefect's UI that our server corrects: icons that it cannot find, and cards in no order."""

import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send


def corrected(prefect: ASGIApp) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        async def newest_first() -> Message:
            """The UI sorts a run's artifacts by their ids, which are random."""
            message = await receive()
            return {**message, "body": message.get("body", b"").replace(b'"ID_DESC"', b'"CREATED_DESC"')}

        path = scope.get("path", "")
        if re.fullmatch(r"/\w+\.svg", path):
            scope = {**scope, "path": f"/v2{path}"}
        elif re.fullmatch(r"/favicon[\w-]*\.png", path):
            scope = {**scope, "path": f"/v2/ico{path}"}
        await prefect(scope, newest_first if path == "/api/artifacts/filter" else receive, send)

    return app
