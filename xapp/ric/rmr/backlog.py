"""Bounded queues in which old indications make way and nothing else is lost."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from xapp.ric.rmr.message import Message, MessageType
from xapp.ric.rmr.transport import Counters, OnMessage

MAX_MESSAGES = 4096
MAX_BYTES = 16 * 2**20
_TIME_SLICE_S = 0.005
_INDICATION = int(MessageType.RIC_INDICATION)

Item = TypeVar("Item")
_log = logging.getLogger(__name__)


class Backlog(Generic[Item]):
    """First in, first out. Past a limit it sheds its oldest indications, and then is `full`."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._indications: deque[tuple[int, int, Item]] = deque()
        self._others: deque[tuple[int, int, Item]] = deque()
        self._arrivals = 0
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._indications) + len(self._others)

    @property
    def full(self) -> bool:
        """There is nothing left to shed, so the producer must wait."""
        return not self._indications and self._over_limit()

    def push(self, item: Item, message: Message) -> None:
        """Queue `item`, which stands for `message`."""
        size = len(message.payload)
        self._arrivals += 1
        self._bytes += size
        queue = self._indications if message.type == _INDICATION else self._others
        queue.append((self._arrivals, size, item))
        while self._indications and self._over_limit():
            self._bytes -= self._indications.popleft()[1]
            self._counters.dropped += 1

    def pop(self) -> Item:
        """Remove and return the oldest item."""
        indications, others = self._indications, self._others
        oldest_is_other = not indications or (others and others[0][0] < indications[0][0])
        _, size, item = (others if oldest_is_other else indications).popleft()
        self._bytes -= size
        return item

    def discard(self) -> None:
        """Drop everything, for want of a receiver."""
        self._counters.dropped += len(self)
        self._indications.clear()
        self._others.clear()
        self._bytes = 0

    def _over_limit(self) -> bool:
        return len(self) > MAX_MESSAGES or self._bytes > MAX_BYTES


class Inbox:
    """Hands received messages to the application, in slices that leave the loop responsive.

    Sockets are read between slices. So when the application is slow, the excess piles up here,
    where old indications can be shed, and not in the sender, which would drop at random.
    """

    def __init__(self, on_message: OnMessage, counters: Counters) -> None:
        self._on_message = on_message
        self._counters = counters
        self._backlog: Backlog[Message] = Backlog(counters)
        self._next_slice: asyncio.Handle | None = None
        self._paused_readers: list[Callable[[], None]] = []

    def put(self, message: Message) -> None:
        """Queue a message until `deliver`."""
        self._counters.received += 1
        self._backlog.push(message, message)

    def deliver(self, pause: Callable[[], None], resume: Callable[[], None]) -> None:
        """Start on the queue. If it stays full, the reader is paused until there is room."""
        if self._next_slice is None:
            self._run_slice()
        if self._backlog.full:
            pause()
            self._paused_readers.append(resume)

    def close(self) -> None:
        """Deliver nothing more."""
        self._paused_readers.clear()
        self._backlog.discard()

    def _run_slice(self) -> None:
        self._next_slice = None
        backlog = self._backlog
        end_s = time.monotonic() + _TIME_SLICE_S
        while backlog:
            message = backlog.pop()
            try:
                self._on_message(message)
            except Exception:
                _log.exception("Handling an RMR message of type %d failed", message.type)
            if time.monotonic() > end_s and backlog:
                self._next_slice = asyncio.get_running_loop().call_soon(self._run_slice)
                break
        while self._paused_readers and not backlog.full:
            self._paused_readers.pop()()
