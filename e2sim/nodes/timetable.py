"""Controls of one kind in time: which is in force, which are to come, and when they lapse."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from xapp.errors import MessageError

Setting = TypeVar("Setting")

_MOST_PENDING = 256


@dataclass(frozen=True)
class _Entry(Generic[Setting]):
    epoch: int
    start_us: int
    end_us: int
    setting: Setting


class Timetable(Generic[Setting]):
    """Calls `apply` with each setting as it takes effect, and with None for the defaults."""

    def __init__(self, apply: Callable[[Setting | None], None]) -> None:
        self._apply = apply
        self._pending: list[_Entry[Setting]] = []
        self._in_force: _Entry[Setting] | None = None
        self._last_epoch = 0

    @property
    def epoch(self) -> int:
        """Of the control in force; 0 for the defaults."""
        return self._in_force.epoch if self._in_force else 0

    def accept(self, epoch: int, start_us: int, lifetime_us: int, setting: Setting) -> None:
        """Replace whatever would hold from `start_us` on."""
        if epoch < self._last_epoch:
            raise MessageError(f"epoch {epoch} is below {self._last_epoch}")
        earlier = [entry for entry in self._pending if entry.start_us < start_us]
        if len(earlier) >= _MOST_PENDING:
            raise MessageError(f"{_MOST_PENDING} controls already wait for their time")
        self._pending = [*earlier, _Entry(epoch, start_us, start_us + lifetime_us, setting)]
        self._last_epoch = epoch

    def run(self, now_us: int) -> None:
        """Bring the setting up to date."""
        entry = self._in_force
        while self._pending and self._pending[0].start_us <= now_us:
            entry = self._pending.pop(0)
        if entry and entry.end_us <= now_us:
            entry = None
        if entry is not self._in_force:
            self._in_force = entry
            self._apply(entry.setting if entry else None)

    def forget(self) -> None:
        """Return to the defaults, with no memory of any epoch."""
        self._pending, self._in_force, self._last_epoch = [], None, 0
        self._apply(None)
