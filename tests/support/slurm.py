"""A real Slurm with one node, on loopback, with its own key, ports and files."""

import contextlib
import ipaddress
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.lab import wait_until

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName={host} NodeAddr={address} CPUs=4
PartitionName=main Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""


def free_ports(address):
    with socket.create_server((address, 0)) as one, socket.create_server((address, 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


class Slurm:
    def __init__(self, folder):
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}

    def ask(self, *command):
        variables = {"PATH": os.environ["PATH"], **self.variables}
        return subprocess.run(command, env=variables, capture_output=True, text=True).stdout


@contextlib.contextmanager
def running_slurm():
    names = ("munged", "slurmctld", "slurmd", "sbatch")
    programs = {name: shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in names}
    if not all(programs.values()):
        pytest.skip("Slurm is missing: run scripts/setup --full")
    host = socket.gethostname().partition(".")[0]
    # The daemons listen where the machine's name leads.
    address = socket.gethostbyname(socket.gethostname())
    if not ipaddress.ip_address(address).is_loopback:
        pytest.skip("this machine's name does not lead to loopback")

    with contextlib.ExitStack() as stack:
        # munged wants everyone to be able to reach its socket, and pytest's folders are private.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)
        slurm = Slurm(folder)

        def start(name, *arguments):
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            daemon = subprocess.Popen(
                [programs[name], *arguments], env=slurm.variables, stdout=log, stderr=log
            )
            stack.callback(daemon.wait, 60)
            stack.callback(daemon.terminate)

        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        user = pwd.getpwuid(os.getuid()).pw_name
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                host=host, address=address, ports=free_ports(address), user=user, folder=folder
            )
        )
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: slurm.ask("sinfo", "-h", "-pmain", "-o%T") == "idle\n", 90)
        try:
            yield slurm
        finally:
            slurm.ask("scancel", f"--user={user}")
            wait_until(lambda: not slurm.ask("squeue", "-h"), 60)
