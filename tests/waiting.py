import asyncio
import socket
import time

_given_ports = set()


async def until(condition, timeout_s=20):
    """Wait for `condition()` to be true, and return its value."""
    async with asyncio.timeout(timeout_s):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def eventually(condition, timeout_s=60):
    """`until`, outside an event loop."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "the condition never held"
        time.sleep(0.05)
    return value


def free_port():
    """The kernel may offer a port twice if it is not yet in use, but this does not."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port
