"""The recipe of docs/gating.md, on a real Slurm of one node on loopback."""

import getpass
import ipaddress
import socket
import unittest
from xml.etree import ElementTree

from recipes import SERVERS, RecipeTest, free_ports, shell_block

DAEMONS = SERVERS / "usr/sbin"


class SlurmTest(RecipeTest):
    def setUp(self):
        super().setUp()
        # Slurm listens either everywhere, or at the address of the host's name.
        address = socket.gethostbyname(socket.gethostname())
        self.assertTrue(
            ipaddress.ip_address(address).is_loopback,
            f"this host's name must stand for a loopback address, and not {address}",
        )
        [plugins] = SERVERS.glob("usr/lib/*/slurm-wlm")
        self.environment |= {
            "PATH": f"{SERVERS}/usr/bin:{self.environment['PATH']}",
            "LD_LIBRARY_PATH": str(plugins),
            "SLURM_CONF": str(self.configure(address, plugins)),
        }
        self.start_munge()
        self.serve(DAEMONS / "slurmctld-wlm", "-D", "-c", ready="scontrol ping | grep UP")
        self.serve(
            *(DAEMONS / "slurmd-wlm", "-D", "-N", "node", "-d", DAEMONS / "slurmstepd-wlm"),
            ready="sinfo --noheader --format %T | grep -x idle",
        )
        self.addCleanup(self.attempt, "scancel --partition tests")

    def configure(self, address, plugins):
        controller, node = free_ports(2)
        for name in "state", "spool":
            (self.folder / name).mkdir()
        return self.write(
            "slurm.conf",
            f"""ClusterName=tests
            SlurmctldHost={socket.gethostname().partition(".")[0]}({address})
            SlurmctldPort={controller}
            SlurmdPort={node}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={self.folder}/munge.socket
            SlurmUser={getpass.getuser()}
            SlurmdUser={getpass.getuser()}
            PluginDir={plugins}
            StateSaveLocation={self.folder}/state
            SlurmdSpoolDir={self.folder}/spool
            SlurmctldPidFile={self.folder}/slurmctld.pid
            SlurmdPidFile={self.folder}/slurmd.pid
            MailProg=/bin/true
            ProctrackType=proctrack/pgid
            SelectType=select/cons_tres
            SchedulerParameters=batch_sched_delay=0
            SlurmdParameters=config_overrides
            NodeName=node NodeAddr={address} CPUs=2
            PartitionName=tests Nodes=node Default=YES
            """,
        )

    def start_munge(self):
        self.folder.chmod(0o711)  # munged wants a socket that everyone can reach.
        self.shell(f"'{DAEMONS}/mungekey' --keyfile munge.key")
        self.serve(
            *(DAEMONS / "munged", "--foreground", "--socket", self.folder / "munge.socket"),
            *(f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")),
            ready="munge --no-input --socket munge.socket",
        )

    def test_the_status_is_the_gates(self):
        recipe = shell_block("gating.md", "sbatch")
        self.build_example()
        whole = self.results("--adapter", "./mylib.so", "--write-baseline", "baseline.json")
        self.shell(recipe)
        junit = ElementTree.parse(self.folder / "junit.xml")
        self.assertGreaterEqual(len(junit.findall(".//testcase")), len(whole))
        self.assertTrue((self.folder / "report.html").is_file())

        with self.subTest("shards that cannot start, after a green run"):
            self.write("mylib.so", "no plug-in")
            self.shell(recipe, status=2)

        with self.subTest("a wrong kernel"):
            self.build_example(right=False)
            self.shell(recipe, status=1)


if __name__ == "__main__":
    unittest.main()
