"""Routes that change the fabric, and their history."""

from __future__ import annotations

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query
from fastapi import Request as HttpRequest
from fastapi.responses import JSONResponse

from api.daemon.daemon import Daemon
from api.http.bodies import AnyChange, Change, Fault
from ofm.errors import NotFound
from ofm.model.operation import Request
from policies.catalog import POLICIES

Key = Annotated[str | None, Header(min_length=1, max_length=200)]
_OUTCOMES: dict[int | str, dict[str, Any]] = {409: {"description": "Refused, rolled back, or in need of attention"}}


def operation_routes(daemon: Daemon) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["operations"])
    # A request keeps its thread until it has ended. No crowd of readers or drains may keep a fault report waiting.
    for_faults, for_others = (ThreadPoolExecutor(size, thread_name_prefix="operation") for size in (1024, 256))

    async def submit(http: HttpRequest, kind: str, change: Change, key: str | None) -> JSONResponse:
        request = Request(kind, change.params(), http.state.caller.name, change.dry_run, key, change.checksum)
        http.state.audit = asked = f"{kind} {json.dumps(request.params)[:500]}"
        threads = for_faults if POLICIES[kind].rolls_forward else for_others
        operation = await asyncio.wrap_future(threads.submit(daemon.leader.submit, request))
        http.state.audit = f"{asked}: {operation.id} {operation.state}"
        return JSONResponse(operation.to_json(), 200 if operation.state in ("done", "planned", "running") else 409)

    @router.post("/faults", responses=_OUTCOMES)
    async def report_fault(http: HttpRequest, fault: Fault, idempotency_key: Key = None) -> JSONResponse:
        """Report a dead device or port, and wait for the failover."""
        return await submit(http, "failover", fault, idempotency_key)

    @router.post("/operations", responses=_OUTCOMES)
    async def start_operation(
        http: HttpRequest, change: Annotated[AnyChange, Body(discriminator="kind")], idempotency_key: Key = None
    ) -> JSONResponse:
        """Plan or run an operation, and wait for its end."""
        return await submit(http, change.kind, change, idempotency_key)

    @router.get("/operations")
    def list_operations(
        limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
        before: Annotated[str | None, Query(pattern=r"^[a-z0-9-]{1,64}$")] = None,
        brief: bool = False,
    ) -> JSONResponse:
        """The newest operations, oldest first. `brief` leaves out their stages and links."""
        daemon.require_fabric()
        found = daemon.journal.history(limit, before)
        return JSONResponse([(replace(op, stages=(), removed=(), added=()) if brief else op).to_json() for op in found])

    @router.get("/operations/{operation_id}")
    def get_operation(operation_id: str) -> JSONResponse:
        daemon.require_fabric()
        if operation := daemon.journal.get(operation_id):
            return JSONResponse(operation.to_json())
        raise NotFound(f"There is no operation {operation_id[:80]!r}. `ofm history` lists them.")

    return router
