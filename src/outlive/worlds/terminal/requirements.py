"""Checks that this machine has what a task needs, and says how to install what is missing."""

import contextlib
import glob
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from outlive.core.errors import InputError
from outlive.core.world import Finding
from outlive.worlds.terminal.confinement import PATH
from outlive.worlds.terminal.scenario import TerminalScenario

_SHIPPED_TASK_PROGRAMS = ("nginx", "supervisord", "htop", "curl", "pgrep", "git")
_ONCALL_PROGRAMS = ("nginx", "/usr/lib/postgresql/*/bin/postgres", "python3", "curl", "git", "pgrep", "ss", "lsof")
_PACKAGES = {
    "bwrap": "bubblewrap",
    "supervisord": "supervisor",
    "supervisorctl": "supervisor",
    "pgrep": "procps",
    "postgres": "postgresql",
    "ss": "iproute2",
}
_OLDEST_BWRAP = (0, 8)
_UNCONFINED = "Outlive runs no agent's commands without it, unless you give --set confine=false."
_NAMESPACES = "It needs user namespaces, which a container or AppArmor may forbid: see docs/terminal.md."


def require(scenario: TerminalScenario) -> None:
    """Raise `InputError` unless this machine has the sandbox, programs and files that the task needs."""
    if sys.platform != "linux":
        raise InputError("The terminal world needs Linux. On Windows, use WSL2.")
    from outlive.worlds.terminal.machine import host_path  # imports modules that only Unix has

    fault = _sandbox_fault() if scenario.confine else None
    if fault:
        raise InputError(f"{fault} {_UNCONFINED}")
    if missing := _missing(scenario.needs, PATH if scenario.confine else host_path()):
        where = " under /usr, which is all that the sandbox shows" if scenario.confine else ""
        raise InputError(f"The task needs {', '.join(missing)}{where}. {_install_advice(missing)}")
    for setting, paths in (("bring", scenario.bring), ("read_only", scenario.read_only)):
        for path in paths:
            if not Path(path).exists():
                raise InputError(f"{setting}: there is no {path}.")


def findings() -> Iterator[Finding]:
    """Report to `outlive doctor` whether the sandbox works and the shipped tasks' programs are installed."""
    fault = _sandbox_fault() if sys.platform == "linux" else "It needs Linux."
    yield Finding("terminal", not fault, fault or "bubblewrap confines a shell")
    for tasks, programs in (("ops, git", _SHIPPED_TASK_PROGRAMS), ("oncall", _ONCALL_PROGRAMS)):
        missing = _missing(programs, PATH)
        found = ", ".join(Path(program).name for program in programs)
        yield Finding(tasks, not missing, _install_advice(missing) if missing else found)


def _missing(programs: Iterable[str], path: str) -> list[str]:
    """The names of the programs that are not installed. An absolute path may have a `*`, as for a version."""

    def is_installed(program: str) -> bool:
        candidates = glob.glob(program) if program.startswith("/") else []  # noqa: PTH207
        return any(shutil.which(candidate, path=path) for candidate in (program, *candidates))

    return [Path(program).name if "*" in program else program for program in programs if not is_installed(program)]


def _install_advice(programs: list[str]) -> str:
    packages = dict.fromkeys(_PACKAGES.get(program, program) for program in programs)
    return f"On Debian or Ubuntu, run: sudo apt-get install {' '.join(packages)}"


@cache
def _sandbox_fault() -> str | None:
    """Try to start a sandbox, and return why that fails, or None if it works."""
    from outlive.worlds.terminal.machine import Machine

    bwrap = shutil.which("bwrap", path=PATH)
    if not bwrap:
        return f"bubblewrap is not installed. {_install_advice(['bwrap'])}."
    version = subprocess.run([bwrap, "--version"], capture_output=True, text=True, check=False).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_BWRAP:
        return f"bubblewrap 0.8 or later is needed, and this is {version}."
    try:
        with contextlib.closing(Machine(TerminalScenario(goal="Start."), 0)):
            return None
    except InputError as error:
        return f"{error}. {_NAMESPACES}"
