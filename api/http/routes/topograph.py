"""Topograph's routes. They answer in plain text, as it does."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from api.daemon.daemon import Daemon
from api.publisher.job import Job
from api.publisher.queue import Answer, answer_for
from api.publisher.request_defaults import prepare, served_workspace
from ofm.errors import BadInput, OfmError

_BODY = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


def topograph_routes(daemon: Daemon) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["publisher"], default_response_class=PlainTextResponse)

    def job_from(content: bytes) -> Job:
        try:
            body = json.loads(content or b"{}")
        except (ValueError, RecursionError) as error:
            raise BadInput(f"failed to parse payload: {error}") from None
        own = (lambda: daemon.leader.state.topology()) if daemon.config.fabric else None
        return prepare(body, daemon.config, daemon.base, served_workspace(daemon.config, daemon.config_path), own)

    async def respond(http: Request, handle: Callable[[Job], Answer]) -> PlainTextResponse:
        try:
            job = await asyncio.to_thread(job_from, await http.body())
            http.state.audit = f"{job.request.provider.name} to {job.request.engine.name}: {job.request.uid}"
            answer = handle(job)
        except OfmError as error:
            answer = answer_for(error)
        return PlainTextResponse(answer.text, answer.status)

    @router.post("/generate", status_code=202, openapi_extra=_BODY)
    async def generate(http: Request) -> PlainTextResponse:
        """Ask for a topology. The reply is the request's uid."""
        return await respond(http, daemon.requests.submit)

    @router.post("/lookup", openapi_extra=_BODY)
    async def lookup(http: Request) -> PlainTextResponse:
        """The answer to an earlier request with this body."""
        return await respond(http, lambda job: daemon.requests.answer(job.request.uid))

    @router.get("/topology")
    async def topology(uid: str = "") -> PlainTextResponse:
        answer = daemon.requests.answer(uid) if uid else Answer(400, "must specify request uid\n")
        return PlainTextResponse(answer.text, answer.status)

    return router
