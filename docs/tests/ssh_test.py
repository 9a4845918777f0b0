"""The docs' `exec:ssh` adapters, on a real sshd on loopback."""

import os
import re
import shutil
import unittest

from end_to_end import BUILD
from recipes import SERVERS, RecipeTest, free_ports, page

NOBODY = 65534


class SshTest(RecipeTest):
    def setUp(self):
        super().setUp()
        self.build_example()
        board = self.folder / "board"
        board.mkdir()
        for file in BUILD / "kernelgate-host", self.folder / "mylib.so", SERVERS / "usr/sbin/sshd":
            shutil.copy(file, board)
        (self.folder / "mylib.so").unlink()  # So that only the board has it.
        self.shell("for key in key board/host_key; do ssh-keygen -q -t ed25519 -N '' -f $key; done")
        [port] = free_ports(1)
        self.configure_client(port)
        self.start_server(board, port)

    def configure_client(self, port):
        key = (self.folder / "board/host_key.pub").read_text()
        self.write("known_hosts", f"[127.0.0.1]:{port} {key}")
        self.write(
            "ssh_config",
            f"""Host board
            HostName 127.0.0.1
            Port {port}
            User tester
            IdentityFile {self.folder}/key
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {self.folder}/known_hosts
            """,
        )
        client = f'#!/bin/sh\nexec {shutil.which("ssh")} -F {self.folder}/ssh_config "$@"\n'
        self.write("bin/ssh", client).chmod(0o755)

    def start_server(self, board, port):
        # As root, sshd would want a user and a folder of the system's.
        user, group = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
        shutil.copy(self.folder / "key.pub", board / "authorized_keys")
        self.write("board/passwd", f"tester:x:{user}:{group}::{board}:/bin/bash\n")
        self.write("board/group", f"tester:x:{group}:\n")
        self.write("board/.bashrc", "echo 'Welcome to the board'\n")
        self.write(
            "board/sshd_config",
            f"""ListenAddress 127.0.0.1:{port}
            HostKey {board}/host_key
            AuthorizedKeysFile {board}/authorized_keys
            AuthenticationMethods publickey
            DisableForwarding yes
            PidFile none
            StrictModes no
            """,
        )
        self.folder.chmod(0o711)
        for path in board, *board.iterdir():
            os.chown(path, user, group)
        self.serve(
            *(board / "sshd", "-D", "-e", "-f", board / "sshd_config"),
            ready="ssh board true",
            environment={
                "LD_PRELOAD": "libnss_wrapper.so",
                "NSS_WRAPPER_PASSWD": f"{board}/passwd",
                "NSS_WRAPPER_GROUP": f"{board}/group",
            },
            user=user,
            group=group,
        )

    def test_each_gives_the_verdicts_of_a_local_run(self):
        def verdicts(adapter):
            results = self.results("--adapter", adapter, "--op", "step", "--op", "reciprocal")
            return {result["case"]: result["verdict"] for result in results}

        local = verdicts("board/mylib.so")
        self.assertIn("pass", local.values())
        for name in "adapters.md", "commands.md":
            with self.subTest(name):
                [adapter] = re.findall(r"`(exec:ssh [^`]+)`", page(name))
                self.assertEqual(verdicts(adapter), local)


if __name__ == "__main__":
    unittest.main()
