"""The HTTP client under every remote backend, so that all of them fail in the same terms."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2

from outlive.models.endpoint import Endpoint
from outlive.models.faults import Fault, Kind, fault_in

NO_KEY = "no-key"  # SDKs insist on a key, so they are given this one, which is never sent
_CONNECT_TIMEOUT_S = 5
_more_members = ContextVar("more_members", default=b"")


class _Client(httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if more := _more_members.get():
            body = b"%b,%b}" % (request.content.rstrip().removesuffix(b"}"), more)
            request.stream, request.headers["content-length"] = httpx2.ByteStream(body), str(len(body))
        return await super().send(request, **options)


@cache
def tls() -> ssl.SSLContext:
    """Shared, because reading the system's certificates takes longer than many a request."""
    return httpx2.create_ssl_context()


def open_http(endpoint: Endpoint) -> httpx2.AsyncClient:
    """A client that raises `Fault` for a response that reports one, before an SDK can reinterpret it."""

    async def address(request: httpx2.Request) -> None:
        if endpoint.query:
            request.url = request.url.copy_merge_params(endpoint.query)
        if request.headers.get("authorization") == f"Bearer {NO_KEY}":
            del request.headers["authorization"]
        if endpoint.provider.name != "openai":  # OpenAI's SDK takes these from the environment, for any server
            for name in ("openai-organization", "openai-project"):
                request.headers.pop(name, None)
        # SDKs set timeouts of their own. The deadline for the whole attempt is in `attempt`.
        request.extensions["timeout"] = httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S).as_dict()

    async def check(response: httpx2.Response) -> None:
        body = await response.aread()
        text = body.decode() if body.isascii() and b"\0" not in body else response.text  # which is slow to choose
        if fault := fault_in(response.status_code, response.headers, text):
            raise fault

    return _Client(
        timeout=None,
        verify=tls(),
        event_hooks={"request": [address], "response": [check]},
        # A proxy named in the environment cannot reach this machine's loopback.
        trust_env=urlsplit(endpoint.url).hostname not in ("localhost", "127.0.0.1", "::1"),
    )


@asynccontextmanager
async def attempt(timeout_s: float, more_members: bytes = b"") -> AsyncIterator[None]:
    """Bounds an exchange, and turns whatever it raises into a `Fault`.

    `more_members` is JSON that joins the request's object as it is. An SDK would walk and encode it each time.
    """
    token = _more_members.set(more_members)
    try:
        async with asyncio.timeout(timeout_s):
            yield
    except TimeoutError:
        detail = f"no answer within {timeout_s:g} s (--set model.timeout_s)"
        raise Fault(Kind.TRANSIENT, detail, billable=True) from None
    except Exception as error:  # given a body of the wrong shape, SDKs raise anything at all
        raise _fault_behind(error) from None
    finally:
        _more_members.reset(token)


def _fault_behind(error: Exception) -> Fault:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, Fault):
            return cause
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            return Fault(Kind.UNREACHABLE, f"no connection: {str(cause) or 'timed out'}")
        if isinstance(cause, httpx2.TransportError):
            return Fault(Kind.TRANSIENT, f"the connection dropped: {cause!r}", billable=True)
        cause = cause.__cause__
    return Fault(Kind.TRANSIENT, f"an unreadable answer: {type(error).__name__}: {error}", billable=True)
