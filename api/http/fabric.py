"""Routes that show the fabric."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse

from api.service import Service
from api.status import status_of

FRESH_WAIT_S = 1
FRESH_UP_TO_UNITS = 32
STREAM_POLL_S = 0.05
HEARTBEAT_S = 3


def fabric_routes(service: Service, stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(tags=["fabric"])

    @router.get("/healthz", response_class=PlainTextResponse)
    async def health() -> str:
        return "OK\n"

    @router.get("/readyz", response_class=PlainTextResponse)
    async def ready() -> str:
        """200 on the leader, and 503 on the standby."""
        return f"Leading {service.loop.state.fingerprint}\n"

    @router.get("/v1/fabric")
    def fabric(fresh: bool = False) -> JSONResponse:
        """The status. With `fresh`, up to 32 switches are read first."""
        loop = service.loop
        if fresh and len(loop.state.plant.ocs_units) <= FRESH_UP_TO_UNITS:
            loop.refresh(FRESH_WAIT_S)
        return JSONResponse(status_of(loop))

    @router.get("/v1/events")
    async def events(
        after: Annotated[int, Query(ge=0)] = 0,
        accept: Annotated[str, Header(include_in_schema=False)] = "",
        last_event_id: Annotated[int, Header(include_in_schema=False)] = 0,
    ) -> Response:
        """Recent events as a JSON list, or with `Accept: text/event-stream` as they happen."""
        if "text/event-stream" not in accept:
            return JSONResponse(service.events.after(after))
        return StreamingResponse(stream(max(after, last_event_id)), media_type="text/event-stream")

    async def stream(seen: int) -> AsyncIterator[str]:
        beat = 0.0
        while not stopping():
            for event in service.events.after(seen):
                seen = event["id"]
                yield f"id: {seen}\ndata: {json.dumps(event)}\n\n"
            if time.monotonic() > beat:
                beat = time.monotonic() + HEARTBEAT_S
                yield ": alive\n\n"
            await asyncio.sleep(STREAM_POLL_S)

    return router
