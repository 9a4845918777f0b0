"""What the tests that follow a page of the docs share."""

import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

from end_to_end import BUILD, SOURCE, ProgramTest

# `scripts/test --recipes` unpacks Debian's packages here, and so starts no system service.
SERVERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernelgate/servers"
PATIENCE_SECONDS = 120


def page(name):
    return (SOURCE / "docs" / name).read_text(encoding="utf-8")


def shell_block(name, word):
    """The page's one block of shell commands that has the word."""
    [block] = [x for x in re.findall(r"```sh\n(.*?)```", page(name), re.S) if word in x]
    return block


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


class RecipeTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.logs = []
        (self.folder / "bin").mkdir()
        self.environment["PATH"] = f"{self.folder}/bin:{BUILD}:{os.environ['PATH']}"

    def attempt(self, script):
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )

    def shell(self, script, status=0):
        done = self.attempt(script)
        self.assertEqual(done.returncode, status, done.stdout[-4000:] + self.logged())
        return done.stdout

    def logged(self):
        return "".join(f"\n{log.name}:\n{log.read_text()[-2000:]}" for log in self.logs)

    def build_example(self, right=True):
        """The C SDK's example, as ./mylib.so."""
        shutil.copytree(SOURCE / "adapters/sdk/c/example", self.folder, dirs_exist_ok=True)
        if not right:
            source = (self.folder / "mylib.c").read_text(encoding="utf-8")
            self.assertIn("1 / in[i]", source)
            self.write("mylib.c", source.replace("1 / in[i]", "2 / in[i]"))
        self.shell(f"make -B KERNELGATE_INCLUDE='{SOURCE}/adapters/sdk/c/include'")

    def serve(self, *command, ready, environment=None, **options):
        """Runs a server until the test ends, and waits for the shell command `ready` to succeed."""
        self.logs.append(self.folder / f"{Path(command[0]).name}.log")
        with self.logs[-1].open("w") as log:
            server = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.environment | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **options,
            )
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (tried := self.attempt(ready)).returncode != 0:
            if server.poll() is not None or time.monotonic() > deadline:
                self.fail(f"{command[0]} did not start: {tried.stdout}{self.logged()}")
            time.sleep(0.2)
