"""The arguments of bubblewrap, for three kinds of sandbox, one outside the other two.

The outer one has the network, the scratch folder and the referee. The agent's is inside it, and so is each check's:
they share the files and the loopback, and neither can reach the other's processes or the referee's.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from outlive.worlds.terminal.scenario import TerminalScenario

SCRATCH, VAULT, PRIVATE = "/scratch", "/run/vault", "/run/private"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
USER = "agent"
ETC = {
    "/etc/passwd": f"{USER}:x:1000:1000::{SCRATCH}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": f"{USER}:x:1000:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# The rest of /etc is full of what a host keeps to itself.
_OF_ETC = ("alternatives", "ld.so.cache", "terminfo", "nanorc", "vim", "mime.types", "protocols", "services")
_NESTED = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--disable-userns", "--dev-bind", "/", "/")
_SHARED_MEMORY_MB = 64


def outer(scenario: TerminalScenario, etc: Mapping[str, int]) -> Iterator[str]:
    """`etc` has an open file for each of `ETC`."""
    yield from ("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox")
    yield "--die-with-parent"
    for folder in map(Path, _SYSTEM):
        kind, source = ("--symlink", folder.readlink()) if folder.is_symlink() else ("--ro-bind-try", folder)
        yield from (kind, str(source), str(folder))
    for name in _OF_ETC:
        yield from ("--ro-bind-try", f"/etc/{name}", f"/etc/{name}")
    for path, fd in etc.items():
        yield from ("--perms", "0644", "--file", str(fd), path)
    yield from ("--proc", "/proc", "--dev", "/dev", "--dir", PRIVATE)
    sizes = dict.fromkeys((SCRATCH, "/tmp", VAULT), scenario.limits.disk_mb) | {"/dev/shm": _SHARED_MEMORY_MB}
    for path, size_mb in (sizes | {f"{SCRATCH}/{name}": mb for name, mb in sorted(scenario.volumes.items())}).items():
        yield from _tmpfs(path, size_mb)
    for path in scenario.read_only:
        yield from ("--ro-bind", path, path)
    # Both are kept in memory, with no quota.
    yield from ("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", SCRATCH)


def for_the_agent() -> tuple[str, ...]:
    """Its first process is the one that none of the others can kill."""
    return (*_NESTED, "--as-pid-1", "--proc", "/proc", "--tmpfs", VAULT, "--remount-ro", VAULT)


def for_a_check(scenario: TerminalScenario, *, may_note: bool) -> tuple[str, ...]:
    """It may run code that the agent planted. It sees every process in /proc, and can signal none."""
    vault = () if may_note else ("--remount-ro", VAULT)
    return (*_NESTED, "--die-with-parent", *vault, *_tmpfs(PRIVATE, scenario.limits.disk_mb))


def ulimit(scenario: TerminalScenario, *, spare_processes: int = 0) -> str:
    limits = scenario.limits
    sizes = f"-d {limits.memory_mb * 1024} -f {limits.file_mb * 1024}"
    return f"ulimit -c 0 -u {limits.processes + spare_processes} {sizes}"


def _tmpfs(path: str, size_mb: int) -> tuple[str, ...]:
    return "--size", str(size_mb * 2**20), "--tmpfs", path
