"""One lease per E2 node, so that only one instance controls it.

While Redis is down `held` stays as it was: the holder carries on, and nobody takes over.
"""

import secrets
from collections.abc import Iterable

from xapp.ric.sdl import Sdl

RENEWAL_S = 0.4
_LIFETIME_MS = 2000
_VACANT_ROUNDS = 2


class Leases:
    def __init__(self, sdl: Sdl) -> None:
        self._sdl = sdl
        self._token = secrets.token_hex(16).encode()
        self._rounds_to_wait: dict[str, int] = {}
        self.held: frozenset[str] = frozenset()

    async def renew(self, nodes: Iterable[str]) -> None:
        """Keep or try to take the leases of `nodes`. Others lapse."""
        keys = {node: f"lease:{node}" for node in nodes}
        free = [key for node, key in keys.items() if not self._rounds_to_wait.get(node)]
        await self._sdl.set_if_absent(free, self._token, _LIFETIME_MS)
        holders = dict(zip(keys, await self._sdl.get(list(keys.values())), strict=True))
        self.held = frozenset(node for node in keys if holders[node] == self._token)
        # A Redis that was emptied shows another's lease as vacant: let its holder rewrite it.
        self._rounds_to_wait = {
            node: _VACANT_ROUNDS if holder else max(self._rounds_to_wait.get(node, 0) - 1, 0)
            for node, holder in holders.items()
            if node not in self.held
        }
        await self._sdl.expire([keys[node] for node in self.held], _LIFETIME_MS)

    async def release(self) -> None:
        await self.renew(self.held)
        await self._sdl.expire([f"lease:{node}" for node in self.held], 0)
        self.held = frozenset()
