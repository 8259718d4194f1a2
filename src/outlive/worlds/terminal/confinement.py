"""The bubblewrap arguments for the terminal world's three sandboxes.

The outer sandbox has the network namespace, the scratch folder and the shell that starts checks. Inside it are the
agent's sandbox and one for each check. Those share files and the loopback, but cannot signal each other's processes or
the outer ones.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from outlive.worlds.terminal.scenario import TerminalScenario

VAULT = "/run/vault"  # where a baseline saves what checks compare with; hidden from the agent
PRIVATE = "/run/private"  # each check's own home and temporary folder
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
USER = "agent"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Only these parts of the host's /etc are shown, since the rest may be private.
_SHOWN_IN_ETC = ("alternatives", "ld.so.cache", "terminfo", "nanorc", "vim", "mime.types", "protocols", "services")
_NESTED = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--disable-userns", "--dev-bind", "/", "/")
_SHARED_MEMORY_MB = 64


def etc_files(scenario: TerminalScenario) -> dict[str, str]:
    """The text of each file that the sandbox has in /etc in place of the host's."""
    return {
        "/etc/passwd": f"{USER}:x:1000:1000::{scenario.folder}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"{USER}:x:1000:\nnogroup:x:65534:\n",
        "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    }


def outer_args(scenario: TerminalScenario, etc: Mapping[str, int]) -> Iterator[str]:
    """The bubblewrap arguments for the outer sandbox, which contains the agent's and the checks' sandboxes.

    `etc` maps each path of `etc_files` to a file descriptor that holds its content.
    """
    yield from ("--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "sandbox")
    yield "--die-with-parent"
    for folder in map(Path, _SYSTEM):
        kind, source = ("--symlink", folder.readlink()) if folder.is_symlink() else ("--ro-bind-try", folder)
        yield from (kind, str(source), str(folder))
    for name in _SHOWN_IN_ETC:
        yield from ("--ro-bind-try", f"/etc/{name}", f"/etc/{name}")
    for path, fd in etc.items():
        yield from ("--perms", "0644", "--file", str(fd), path)
    yield from ("--proc", "/proc", "--dev", "/dev", "--dir", PRIVATE)
    sizes_mb = dict.fromkeys((scenario.folder, "/tmp", VAULT), scenario.limits.disk_mb)
    sizes_mb["/dev/shm"] = _SHARED_MEMORY_MB
    sizes_mb |= {f"{scenario.folder}/{name}": size_mb for name, size_mb in sorted(scenario.volumes.items())}
    for path, size_mb in sizes_mb.items():
        yield from _tmpfs(path, size_mb)
    for path in scenario.read_only:
        yield from ("--ro-bind", path, path)
    # /dev and / live in memory with no quota, so they must not be writable.
    yield from ("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", scenario.folder)


def agent_args() -> tuple[str, ...]:
    """The bubblewrap arguments for the sandbox in which the agent's commands run, with the checks' data hidden."""
    return (*_NESTED, "--as-pid-1", "--proc", "/proc", "--tmpfs", VAULT, "--remount-ro", VAULT)


def check_args(scenario: TerminalScenario, *, writable_vault: bool) -> tuple[str, ...]:
    """The bubblewrap arguments for the sandbox of a script that checks the agent's work.

    The script sees every process, but can signal only its own. `writable_vault` lets it write to `VAULT`, a hidden
    folder for the data that later checks compare with.
    """
    vault = () if writable_vault else ("--remount-ro", VAULT)
    return (*_NESTED, "--die-with-parent", *vault, *_tmpfs(PRIVATE, scenario.limits.disk_mb))


def ulimit(scenario: TerminalScenario, *, spare_processes: int = 0) -> str:
    """The bash command that applies the scenario's limits on processes, memory and file size.

    `spare_processes` is added to the limit on processes.
    """
    limits = scenario.limits
    sizes = f"-d {limits.memory_mb * 1024} -f {limits.file_mb * 1024}"
    return f"ulimit -c 0 -u {limits.processes + spare_processes} {sizes}"


def _tmpfs(path: str, size_mb: int) -> tuple[str, ...]:
    return "--size", str(size_mb * 2**20), "--tmpfs", path
