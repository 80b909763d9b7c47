import os
import signal
import subprocess
import time

import pytest


@pytest.fixture(scope="module")
def background(tmp_path_factory):
    """Start a server in a folder of its own, which is returned. It ends with the module."""
    processes = []

    def start(*command, **environment):
        folder = tmp_path_factory.mktemp("server")
        with (folder / "output.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env=os.environ | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        processes.append(process)
        return folder

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="session")
def eventually():
    """Repeat a check until it neither fails nor finds its server absent, and return its value."""

    def repeat(check, timeout_s=120):
        deadline_s = time.monotonic() + timeout_s
        while True:
            try:
                return check()
            except (AssertionError, OSError):
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.25)

    return repeat
