"""The Shared Data Layer: plain Redis commands under SDL's key layout."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from redis.asyncio import Redis, Sentinel
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from xapp.errors import InputError, PlatformError

_TIMEOUT_S = 1.0


class Sdl:
    def __init__(self, redis: Redis, namespace: str) -> None:
        self._redis = redis
        self._prefix = f"{{{namespace}}},"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str], namespace: str) -> "Sdl | None":
        """Follow the `DBAAS_*` variables; None if they name no server."""
        hosts = environment.get("DBAAS_CLUSTER_ADDR_LIST") or environment.get("DBAAS_SERVICE_HOST")
        if not hosts:
            return None
        shard = zlib.crc32(namespace.encode()) % len(hosts.split(","))

        def pick(name: str, default: str) -> str:
            values = (environment.get(name) or default).split(",")
            return values[min(shard, len(values) - 1)].strip()

        def port(name: str) -> int:
            text = pick(name, "6379")
            if not (text.isdecimal() and 0 < int(text) < 65536):
                raise InputError(f"{name}: should be a port number, not {text!r}")
            return int(text)

        host = hosts.split(",")[shard].strip()
        # The platform's Redis 6.2 is safest on RESP2. Callers retry on their own clock.
        options: dict[str, Any] = {
            "protocol": 2,
            "socket_timeout": _TIMEOUT_S,
            "socket_connect_timeout": _TIMEOUT_S,
            "retry": Retry(NoBackoff(), 0),
        }
        if not environment.get("DBAAS_SERVICE_SENTINEL_PORT"):
            return cls(Redis(host=host, port=port("DBAAS_SERVICE_PORT"), **options), namespace)
        sentinels = [(host, port("DBAAS_SERVICE_SENTINEL_PORT"))]
        sentinel = Sentinel(sentinels, sentinel_kwargs=options, **options)
        return cls(sentinel.master_for(pick("DBAAS_MASTER_NAME", "dbaasmaster")), namespace)

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        if not keys:
            return []
        with _as_platform_error():
            values: Any = await self._redis.mget([self._prefix + key for key in keys])
            return list(values)

    async def set(self, values: Mapping[str, bytes]) -> None:
        with _as_platform_error():
            await self._redis.mset({self._prefix + key: value for key, value in values.items()})

    async def set_if_absent(
        self, keys: Sequence[str], value: bytes, lifetime_ms: int | None = None
    ) -> None:
        with _as_platform_error():
            pipeline = self._redis.pipeline(transaction=False)
            for key in keys:
                pipeline.set(self._prefix + key, value, nx=True, px=lifetime_ms)
            await pipeline.execute()

    async def expire(self, keys: Sequence[str], lifetime_ms: int) -> None:
        with _as_platform_error():
            pipeline = self._redis.pipeline(transaction=False)
            for key in keys:
                pipeline.pexpire(self._prefix + key, lifetime_ms)
            await pipeline.execute()

    async def close(self) -> None:
        await self._redis.aclose()


@contextmanager
def _as_platform_error() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        raise PlatformError(f"Redis: {error}") from None
