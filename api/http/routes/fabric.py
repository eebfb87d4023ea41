"""Routes that show the fabric."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse

from adapters.files.fabric_reader import LINKS
from adapters.files.fabric_writer import link_rows
from api.daemon.daemon import Service
from api.daemon.status import status_of
from ofm.checks.isolation_proof import breaches
from policies.topology.rewire import planned_links

FRESH_WAIT_S = 1
FRESH_UP_TO_UNITS = 32
STREAM_POLL_S = 0.05
HEARTBEAT_S = 3


def fabric_routes(service: Service, stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(tags=["fabric"])

    @router.get("/healthz", response_class=PlainTextResponse)
    async def health() -> str:
        return "OK\n"

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        return Response(service.metrics.text(), media_type="text/plain; version=0.0.4; charset=utf-8")

    @router.get("/readyz", response_class=PlainTextResponse)
    async def ready() -> str:
        """200 on the leader, and 503 on the standby."""
        return f"Leading {service.loop.state.fingerprint}\n" if service.config.fabric else "OK\n"

    @router.get("/v1/fabric")
    def fabric(fresh: bool = False) -> JSONResponse:
        """The status. With `fresh`, up to 32 switches are read first."""
        loop = service.loop
        if fresh and len(loop.state.plant.ocs_units) <= FRESH_UP_TO_UNITS:
            loop.refresh(FRESH_WAIT_S)
        return JSONResponse(status_of(loop))

    @router.get("/v1/links")
    def links() -> JSONResponse:
        """The links between roles, as `apply` takes them."""
        state = service.loop.state
        rows = link_rows(state.plant, planned_links(state.intent))
        return JSONResponse([dict(zip(LINKS.required, row, strict=True)) for row in rows])

    @router.get("/v1/verify")
    def verify() -> dict[str, object]:
        """Reads every switch. One that cannot be read leaves isolation unproved."""
        loop = service.loop
        plant, intent = loop.state.plant, loop.state.intent
        tables, errors = loop.controller.executor.read(plant.ocs_units)
        violations = list(breaches(plant, intent, tables))
        return {
            "isolated": not violations and not errors,
            "violations": violations,
            "unreadable": list(errors.values()),
            "tenants": sorted(set(intent.tenants.values())),
            "quarantined": sorted(intent.quarantined),
            "cross_connects": sum(map(len, tables.values())),
        }

    @router.get("/v1/events")
    async def events(
        after: Annotated[int, Query(ge=0)] = 0,
        live: bool = False,
        accept: Annotated[str, Header(include_in_schema=False)] = "",
        last_event_id: Annotated[int, Header(include_in_schema=False)] = 0,
    ) -> Response:
        """Recent events as a JSON list, or with `Accept: text/event-stream` as they happen. `live` skips the past."""
        if "text/event-stream" not in accept:
            return JSONResponse(service.events.after(after))
        return StreamingResponse(
            stream(service.events.last_id if live else max(after, last_event_id)), media_type="text/event-stream"
        )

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
