"""A whole `errata up`, seen from outside as its user sees it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import httpx

from tests.support.ports import free_port
from tests.support.processes import ERRATA
from tests.support.waiting import eventually


class Instance:
    def __init__(self, folder, *options, program=ERRATA):
        self.folder, self.options, self.program = Path(folder), options, program
        self.data_dir = self.folder / "данные with spaces"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")
        }
        self.environment |= {"ERRATA_DATA_DIR": str(self.data_dir)}
        self.process = None

    def __enter__(self):
        self.start()
        self.password = re.search(r"Password: (\S+)", self.output)[1]
        return self

    def __exit__(self, *_):
        self.stop()
        print(self.output[-6000:])

    @property
    def output(self):
        return (self.folder / "up.log").read_text()

    def start(self):
        with (self.folder / "up.log").open("w") as log:
            command = [self.program, "up", "--port", str(self.port), *self.options]
            self.process = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        eventually(lambda: "is ready" in self.output or self.process.poll() is not None, seconds=200)
        assert self.process.poll() is None, self.output

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def run(self, *arguments, **environment):
        command = [self.program, *arguments]
        options = {"env": self.environment | environment, "cwd": self.folder, "timeout": 120}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def client(self, role="admin", app="default"):
        key = self.run("key", "create", "--role", role, "--app", app).stdout.strip()
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {key}"}, timeout=60)

    def sign_in(self, page):
        page.goto(self.url)
        page.locator("[name=username]").fill("admin")
        page.locator("[name=password]").fill(self.password)
        page.locator("#login-form [type=submit]").click()
        page.wait_for_url(f"{self.url}/admin/")

    def children(self):
        """The command line of each program that `errata up` runs, by process id."""
        listing = subprocess.check_output(
            ["ps", "-ww", "-o", "pid=,args=", "--ppid", str(self.process.pid)], text=True
        )
        rows = (line.split(maxsplit=1) for line in listing.splitlines())
        return {int(pid): command for pid, command in rows if not command.startswith("/bin/sh")}

    def child(self, name):
        """A process id, or None. `name` is a role, "postgres" or "redis"."""
        pattern = {"postgres": "bin/postgres", "redis": "redis.sock"}.get(name, f"errata {name}")
        return next((pid for pid, command in self.children().items() if pattern in command), None)
