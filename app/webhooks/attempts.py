"""Signing messages and posting them to one address. Nothing here touches the database."""

import asyncio
import json
import logging
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal, NamedTuple

import anyio
import httpx
from sqlalchemy import Row
from standardwebhooks import Webhook

from app.database.tables import now

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15.0  # For a whole attempt. The library's timeouts start afresh with every byte that arrives.
ROUND_SECONDS = 1.0  # No attempt begins later than this in a round, so that results are recorded soon.
CONNECTIONS = 4
FAILURES_IN_A_ROW = 4  # A round ends after so many.
SHORT_BODY_BYTES = 1024
GLANCE_SECONDS = 0.1  # Between two checks of `may_send`, and the longest wait for a response's body.

Failure = Literal["timeout", "unreachable", "tls", "broken"]


class Attempt(NamedTuple):
    delivery: Row[Any]
    at: datetime
    status: int | None = None
    failure: Failure | None = None  # A word of ours, since an error's text can quote the receiver or the URL.
    retry_after: float = 0.0  # Seconds.

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


def send_round(webhook: Row[Any], due: Sequence[Row[Any]], may_send: Callable[[], bool]) -> list[Attempt]:
    """Attempt the first of the deliveries. Those under way when `may_send` turns false are dropped without a result."""
    try:
        client = httpx.AsyncClient(verify=_certificates(), timeout=None, follow_redirects=False)
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        logger.error("Webhooks cannot be sent (%s). Check SSL_CERT_FILE and the proxy variables.", type(error).__name__)
        return [Attempt(due[0], now(), failure="unreachable")]
    # Unlike `asyncio.run`, closing a loop does not wait for a name lookup that hangs.
    with closing(asyncio.new_event_loop()) as loop:
        attempts = loop.run_until_complete(_send_all(client, webhook, due, may_send))
        loop.run_until_complete(loop.shutdown_asyncgens())
    return attempts


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _send_all(
    client: httpx.AsyncClient, webhook: Row[Any], due: Sequence[Row[Any]], may_send: Callable[[], bool]
) -> list[Attempt]:
    attempts: list[Attempt] = []
    ends_at = time.monotonic() + ROUND_SECONDS

    async def work(queue: Iterator[Row[Any]]) -> None:
        nonlocal ends_at
        for delivery in queue:
            attempts.append(attempt := await _attempt(client, webhook, delivery))
            failures = sum(not each.succeeded for each in attempts[-FAILURES_IN_A_ROW:])
            if failures == FAILURES_IN_A_ROW or attempt.retry_after or attempt.status == httpx.codes.GONE:
                ends_at = 0
            if time.monotonic() > ends_at:
                return

    async def watch(scope: anyio.CancelScope) -> None:
        while may_send():
            await anyio.sleep(GLANCE_SECONDS)
        scope.cancel()

    async with client, anyio.create_task_group() as watching:
        watching.start_soon(watch, watching.cancel_scope)
        async with anyio.create_task_group() as working:
            queue = iter(due)
            for _ in range(CONNECTIONS):
                working.start_soon(work, queue)
        watching.cancel_scope.cancel()
    return attempts


async def _attempt(client: httpx.AsyncClient, webhook: Row[Any], delivery: Row[Any]) -> Attempt:
    at, body = now(), json.dumps(delivery.payload, separators=(",", ":"))
    headers = {
        "content-type": "application/json",
        "user-agent": "Replaydesk",
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(webhook.secret).sign(delivery.message_id, at, body),
    }
    try:
        with anyio.fail_after(TIMEOUT_SECONDS):
            request = client.build_request("POST", webhook.url, content=body, headers=headers)
            response = await client.send(request, stream=True)
    except Exception as error:  # Not only the library's own: a malformed Location header, for one, raises others.
        return Attempt(delivery, at, failure=_failure(error))
    await _release(response)
    wait = 0.0 if response.is_success else seconds_to_wait(response.headers.get("retry-after", ""))
    return Attempt(delivery, at, response.status_code, retry_after=wait)


async def _release(response: httpx.Response) -> None:
    """The body means nothing to us. A short one that comes at once is skipped over, to keep the connection usable."""
    with anyio.move_on_after(GLANCE_SECONDS), suppress(httpx.HTTPError):
        async for _ in response.aiter_raw():
            if response.num_bytes_downloaded > SHORT_BODY_BYTES:
                break
    await response.aclose()


def _failure(error: BaseException) -> Failure:
    if isinstance(error, TimeoutError):
        return "timeout"
    if not isinstance(error, httpx.ConnectError | httpx.ProxyError):
        return "broken"
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    return "tls" if cause else "unreachable"


def seconds_to_wait(retry_after: str) -> float:
    """The header gives seconds or a date. Anything else counts as no header."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        until = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, (until.replace(tzinfo=until.tzinfo or UTC) - now()).total_seconds())
