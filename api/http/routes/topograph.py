"""Topograph's routes. They answer in plain text, as it does."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from adapters.plugins.parameters import checked
from api.daemon.daemon import Daemon
from api.publisher.job import Job
from api.publisher.permission import TokenNeeded, permit
from api.publisher.queue import Answer, Cost, answer_for
from api.publisher.request import TopologyRequest
from api.publisher.request_defaults import job_for, with_defaults
from ofm.errors import BadInput, OfmError

_BODY = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


def topograph_routes(daemon: Daemon) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["publisher"], default_response_class=PlainTextResponse)
    # Bodies are checked a few at a time, as a parsed one takes many times its size.
    checkers = {has_token: ThreadPoolExecutor(2, thread_name_prefix="request") for has_token in (False, True)}

    def job_from(content: bytes, has_token: bool) -> Job:
        try:
            body = json.loads(content or b"{}")
        except (ValueError, RecursionError) as error:
            raise BadInput(f"failed to parse payload: {error}") from None
        config = daemon.config
        asked = with_defaults(checked(TopologyRequest, body, ""), config)
        request, workspace, own_identity = permit(asked, has_token, config, daemon.config_path)
        own = (lambda: daemon.leader.state.topology()) if config.fabric else None
        return job_for(request, config, daemon.base, workspace, own, own_identity)

    async def respond(http: Request, handle: Callable[[Job, Cost], Answer]) -> PlainTextResponse:
        content, has_token = await http.body(), http.state.has_token
        try:
            job = await asyncio.wrap_future(checkers[has_token].submit(job_from, content, has_token))
            http.state.audit = f"{job.request.provider.name} to {job.request.engine.name}: {job.request.uid}"
            answer = handle(job, Cost(len(content), stranger=not has_token and not job.is_configured))
        except TokenNeeded as error:
            http.state.audit = str(error)
            return PlainTextResponse(f"{error}\n", 401, {"WWW-Authenticate": "Bearer"})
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
        return await respond(http, lambda job, _: daemon.requests.answer(job.request.uid))

    @router.get("/topology")
    async def topology(uid: str = "") -> PlainTextResponse:
        answer = daemon.requests.answer(uid) if uid else Answer(400, "must specify request uid\n")
        return PlainTextResponse(answer.text, answer.status)

    return router
