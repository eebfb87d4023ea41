"""JSON APIs that page, throttle and sometimes fail. A page that cannot be had fails the whole answer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import httpx
from pydantic import Field
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from adapters.clients.http import NoAnswer, call, tls_context
from ofm.errors import UpstreamError
from ofm.interfaces.workspace import Workspace

ATTEMPTS = 4
BACKOFF_S = 0.25
MAX_RETRY_AFTER_S = 60
MAX_PAGES = 10_000
Url = Annotated[str, Field(pattern=r"^https?://[^\s@]+$")]


class Denied(UpstreamError):
    """Asking again will not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Passing(UpstreamError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Api:
    def __init__(self, name: str, client: httpx.Client) -> None:
        self._name, self._client = name, client

    def json(self, method: str, url: str, **options: Any) -> Any:
        retrying = Retrying(
            retry=retry_if_exception_type(_Passing), stop=stop_after_attempt(ATTEMPTS), wait=_pause, reraise=True
        )
        return retrying(self._once, method, url, **options)

    def _once(self, method: str, url: str, **options: Any) -> Any:
        try:
            reply = call(self._client, method, url, **options)
            if reply.ok:
                return reply.json()
        except NoAnswer as error:
            raise _Passing(f"{self._name} failed: {error}.") from None
        trouble = f"{self._name} answered HTTP {reply.status} for {httpx.URL(url).path}."
        if reply.status < 500 and reply.status not in (408, 429):
            raise Denied(f"{trouble} Check the credentials and the address.", reply.status)
        raise _Passing(trouble, reply.headers.get("Retry-After", ""))


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", "")
    return min(float(asked), MAX_RETRY_AFTER_S) if asked.isdecimal() else wait_exponential(BACKOFF_S)(state)


@contextmanager
def open_api(name: str, workspace: Workspace, ca_file: str = "") -> Iterator[Api]:
    context = tls_context(workspace.to_read(ca_file, "provider.params.caFile") if ca_file else None)
    with httpx.Client(verify=context, timeout=60) as client:
        try:
            yield Api(name, client)
        except (LookupError, TypeError, AttributeError) as error:
            raise UpstreamError(
                f"The reply of {name} is not in its documented form ({type(error).__name__})."
            ) from None


class Pages:
    """Stops a listing whose page tokens go round in a circle."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seen: set[object] = set()

    def more(self, token: object) -> bool:
        if token and (token in self._seen or len(self._seen) > MAX_PAGES):
            raise UpstreamError(f"{self._name} repeats a page, or has more than {MAX_PAGES:,} of them.")
        self._seen.add(token)
        return bool(token)
