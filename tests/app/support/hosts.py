"""Two hosts on this machine: network namespaces joined by a veth pair, with no file in common."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import BINARY, ROOT, wait_for

OPEN_MPI = ROOT / ".deps/openmpi"
ADDRESSES = ("10.213.0.1", "10.213.0.2")
LINK = "link0"
# Stands in for ssh. Each host has its own name, and its own files at one path.
LOGIN = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
case $1 in {first}) host=0 ;; {second}) host=1 ;; esac
shift
exec ip netns exec {prefix}$host unshare --uts sh -c \\
  "hostname host$host && mount --bind {home}/disk$host {home}/work && cd {home}/work && $*"
"""


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def copy_of_binary(directory):
    directory.mkdir()
    return Path(shutil.copy(BINARY, directory))


def build_for_open_mpi(directory):
    """The same binary, beside an MPI module that is compiled against Open MPI."""
    binary = copy_of_binary(directory)
    (directory / "modules").mkdir()
    source = ROOT / "lib/sync/module/mpi_communicator.cpp"
    flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-I", ROOT / "lib"]
    flags += ["-I", OPEN_MPI / "include", OPEN_MPI / "lib/libmpi.so"]
    flags += [f"-Wl,-rpath,{OPEN_MPI}/lib", "-o", directory / "modules/mpi.so"]
    subprocess.run(["c++", source, *flags], check=True)
    return binary


@dataclass
class Hosts:
    home: Path
    prefix: str

    def disk(self, host):
        return self.home / f"disk{host}"

    def launcher(self, mpi, slots):
        """The words that start ranks from host 0, with `slots[i]` of them on host i."""
        login = self.home / "login"
        hosts = ",".join(f"{address}:{n}" for address, n in zip(ADDRESSES, slots, strict=True))
        if mpi == "mpich":
            words = f"""UCX_TLS=tcp,self UCX_NET_DEVICES={LINK} FI_PROVIDER=tcp mpiexec
                -launcher ssh -launcher-exec {login} -iface {LINK} -hosts {hosts}"""
        else:
            words = f"""{OPEN_MPI}/bin/mpiexec --allow-run-as-root --bind-to none --host {hosts}
                --prtemca plm_ssh_agent {login} --mca pml ob1 --mca btl tcp,self"""
        return [login, ADDRESSES[0], "env", *words.split(), "-n", sum(slots)]

    def processes(self, host):
        return [int(pid) for pid in ip("netns", "pids", f"{self.prefix}{host}").split()]

    def ranks(self, host):
        found = []
        for pid in self.processes(host):
            with suppress(OSError):  # It has ended.
                if Path(f"/proc/{pid}/exe").readlink().name == "rltrain":
                    found.append(pid)
        return found

    def cut_link(self):
        ip("-n", f"{self.prefix}1", "link", "set", LINK, "down")


@contextmanager
def two_hosts(home):
    """Raises OSError or CalledProcessError where namespaces are not allowed."""
    hosts = Hosts(home, f"rltrain-{os.getpid()}-")
    for directory in (hosts.disk(0), hosts.disk(1), home / "work"):
        directory.mkdir()
    text = LOGIN.format(first=ADDRESSES[0], second=ADDRESSES[1], prefix=hosts.prefix, home=home)
    (home / "login").write_text(text)
    (home / "login").chmod(0o755)
    made = []
    try:
        for host in (0, 1):
            ip("netns", "add", f"{hosts.prefix}{host}")
            made.append(f"{hosts.prefix}{host}")
        ip("-n", made[0], "link", "add", LINK, "type", "veth", "peer", LINK, "netns", made[1])
        for name, address in zip(made, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", LINK)
            ip("-n", name, "link", "set", LINK, "up")
            ip("-n", name, "link", "set", "lo", "up")
        wait_for(lambda: all("state UP" in ip("-n", name, "link", "show", LINK) for name in made))
        subprocess.run([home / "login", ADDRESSES[1], "true"], check=True, capture_output=True)
        yield hosts
    finally:
        for host, name in enumerate(made):
            for pid in hosts.processes(host):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            ip("netns", "delete", name)
