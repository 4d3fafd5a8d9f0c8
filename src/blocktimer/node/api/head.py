"""HEAD for every GET route."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class HeadAsGet:
    """The route runs as for a GET, and only its status and headers are sent."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "HEAD":
            return await self._app(scope, receive, send)
        ending = asyncio.timeout(None)

        async def send_head(message: Message) -> None:
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body"})
                if "content-length" not in Headers(raw=message["headers"]):
                    ending.reschedule(0)  # A stream would go on for ever.

        try:
            async with ending:
                await self._app({**scope, "method": "GET"}, receive, send_head)
        except TimeoutError:
            if not ending.expired():
                raise
        return None
