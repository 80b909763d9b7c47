"""Echo servers on each RMR transport and on ricxappframe's RMRXapp, under one client.

RMRXapp needs librmr and an interpreter of its own, because it does not import on a current
protobuf: `pip install ricxappframe==3.2.2 six python-dateutil` in a second environment.
"""

import asyncio
import contextlib
import ctypes
import os
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

import click
import uvloop

from tests.waiting import free_port
from xapp.ric.rmr import Message, RmrSettings, create_transport, frames

HOST = "127.0.0.1"
REQUEST, ANSWER = 60000, 60001
PAYLOAD = bytes(range(256))
IN_FLIGHT = 64
ROUND_TRIPS = 2000
MESSAGES = 20_000
PEER = "ricxappframe `RMRXapp`, Nagle off"

RMRXAPP = f"""
import ctypes, sys
from ricxappframe.rmr.rmrclib.rmrclib import rmr_c_lib
from ricxappframe.xapp_frame import RMRXapp, _BaseXapp

_BaseXapp.registerXapp = lambda self: None  # It would call an app manager.

def echo(xapp, summary, buffer):
    xapp.rmr_rts(buffer, new_payload=summary["payload"], new_mtype={ANSWER})
    xapp.rmr_free(buffer)

xapp = RMRXapp(echo, rmr_port=int(sys.argv[1]), rmr_wait_for_ready=False, use_fake_sdl=True)
rmr_c_lib.rmr_set_low_latency(ctypes.c_void_p(xapp._mrc))
xapp.run()
"""


async def serve(kind: str, port: int) -> None:
    transport = create_transport(RmrSettings(port, route_port=0, transport=kind))

    def echo(message: Message) -> None:
        transport.reply(message, ANSWER, message.payload)

    await transport.start(echo)
    await asyncio.Event().wait()


class Client:
    """Takes answers on its own connection or at its listener, as the server prefers."""

    def __init__(self, out: socket.socket, listener: socket.socket) -> None:
        source = f"{HOST}:{listener.getsockname()[1]}".encode()
        self._frame = frames.encode(Message(REQUEST, PAYLOAD), source)
        self._out = out
        out.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        out.sendall(self._frame)
        with selectors.DefaultSelector() as either:
            either.register(out, selectors.EVENT_READ)
            either.register(listener, selectors.EVENT_READ)
            [(ready, _)] = either.select(timeout=30)
        self._in = listener.accept()[0] if ready.fileobj is listener else out
        self._splitter = frames.FrameSplitter()
        self._receive()

    def exchange(self, total: int, in_flight: int) -> float:
        """Return the seconds that `total` echoes take. Each request is a write of its own."""
        start = time.perf_counter()
        sent = answered = 0
        while answered < total:
            while sent < min(total, answered + in_flight):
                self._out.sendall(self._frame)
                sent += 1
            answered += self._receive()
        return time.perf_counter() - start

    def _receive(self) -> int:
        while not (answers := self._splitter.feed(data := self._in.recv(2**16))):
            assert data, "the server closed its connection"
        assert all(answer.endswith(PAYLOAD) for answer in answers)
        return len(answers)


@contextlib.contextmanager
def client_of(command: list[str]) -> Iterator[Client]:
    port = free_port()
    loopback = {"RMR_BIND_IF": HOST, "RMR_SRC_ID": HOST, "RMR_RTG_SVC": str(free_port())}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen([*command, str(port)], env=os.environ | loopback, **quiet)
    try:
        while True:
            if server.poll() is not None:
                raise click.ClickException(f"{command[0]} could not start its echo server")
            with contextlib.suppress(ConnectionRefusedError):
                out = socket.create_connection((HOST, port))
                break
            time.sleep(0.05)
        with out, socket.create_server((HOST, 0)) as listener:
            yield Client(out, listener)
    finally:
        server.kill()
        server.wait()


def servers(peer_python: str | None) -> dict[str, list[str]]:
    ours = [sys.executable, "-m", __spec__.name, "--serve"]
    found = {"Built-in transport": [*ours, "builtin"]}
    try:
        ctypes.CDLL("librmr_si.so")
    except OSError:
        print("Skipped the librmr transport and RMRXapp: librmr is not installed.\n")
        return found
    found["librmr transport"] = [*ours, "librmr"]
    if peer_python:
        found[PEER] = [peer_python, "-c", RMRXAPP]
    else:
        print("Skipped RMRXapp: give --peer-python.\n")
    return found


@click.command(help=__doc__)
@click.option("--peer-python", type=click.Path(exists=True), help="Has ricxappframe 3.2.2.")
@click.option("--rounds", default=5, show_default=True, help="Turns that each server gets.")
@click.option("--serve", "served", type=(str, int), hidden=True)
def main(peer_python: str | None, rounds: int, served: tuple[str, int] | None) -> None:
    if served:
        uvloop.run(serve(*served))
    with contextlib.ExitStack() as stack:
        clients = {
            name: stack.enter_context(client_of(command))
            for name, command in servers(peer_python).items()
        }
        rates = {name: [] for name in clients}
        trips_s = {name: [] for name in clients}
        for _ in range(rounds):
            for name, client in clients.items():
                trips_s[name] += [client.exchange(1, 1) for _ in range(ROUND_TRIPS)]
                rates[name].append(MESSAGES / client.exchange(MESSAGES, IN_FLIGHT))
    print(f"| Echo server | p50 µs | p99 µs | Messages/s, {IN_FLIGHT} in flight | Times RMRXapp |")
    print("|---|--:|--:|--:|--:|")
    for name, measured in rates.items():
        centiles_s, rate = statistics.quantiles(trips_s[name], n=100), statistics.median(measured)
        ratio = f"{rate / statistics.median(rates[PEER]):.1f}" if PEER in rates else "-"
        trips = f"{centiles_s[49] * 1e6:.0f} | {centiles_s[98] * 1e6:.0f}"
        spread = f"{min(measured):,.0f} to {max(measured):,.0f}"
        print(f"| {name} | {trips} | {rate:,.0f} ({spread}) | {ratio} |")


if __name__ == "__main__":
    main()
