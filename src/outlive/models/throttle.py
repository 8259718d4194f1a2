"""A run's limits on its requests to each provider."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple


class Limit(NamedTuple):
    """`server` is a provider and its address."""

    server: str
    concurrent: int
    per_minute: float | None


class Throttle:
    """Requests go in the order in which they came. A server has the `concurrent` of the first limit that names it."""

    def __init__(self) -> None:
        self._places: dict[str, asyncio.Semaphore] = {}
        self._next_s: dict[str, float] = {}

    @asynccontextmanager
    async def admit(self, limit: Limit) -> AsyncIterator[None]:
        if limit.server not in self._places:
            self._places[limit.server] = asyncio.Semaphore(limit.concurrent)
        async with self._places[limit.server]:
            if limit.per_minute:
                turn_s = max(time.monotonic(), self._next_s.get(limit.server, 0))
                self._next_s[limit.server] = turn_s + 60 / limit.per_minute
                await asyncio.sleep(turn_s - time.monotonic())
            yield
