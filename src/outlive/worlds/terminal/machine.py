"""The environment that a task runs in: a sandbox, or with `confine: false` the host itself."""

import contextlib
import io
import os
import shlex
import shutil
import socket
import tarfile
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from string import Template

from outlive.core.errors import InputError
from outlive.terminal.bridge import Bridge, Program
from outlive.terminal.supervised import Supervision
from outlive.worlds.terminal import confinement
from outlive.worlds.terminal.background_shell import (
    BackgroundShell,
    MachineLostError,
    ScriptResult,
    Steps,
    memory_file,
    run_to_end,
)
from outlive.worlds.terminal.scenario import TerminalScenario

_NOBODY = 65534
_PORT = 8080
_GRACE_S = 30
_SPARE_PROCESSES = 32
_KILLED_STATUS = 137
_BASE_ENV = {"TERM": "xterm-256color", "LANG": "C.UTF-8", "PAGER": "cat", "SYSTEMD_PAGER": "cat", "SHELL": "/bin/bash"}
_INHERITED_ENV = ("HOME", "USER", "LOGNAME", "XDG_RUNTIME_DIR")


class Machine:
    """The place where a terminal task runs: a sandbox or the host, with the task's files and the agent's terminal.

    It also runs the task's set-up scripts and checks, in two shells that the agent does not see.
    """

    def __init__(self, scenario: TerminalScenario, seed: int, tap: Callable[[str], str] = str) -> None:
        self._scenario = scenario
        with contextlib.ExitStack() as stack:
            self._setup_shell = stack.enter_context(contextlib.closing(BackgroundShell()))
            self._check_shell = stack.enter_context(contextlib.closing(BackgroundShell()))
            self._prepare_environment(seed, stack)
            self.bridge = stack.enter_context(contextlib.closing(self._boot(tap)))
            self._unpack()
            self._resources = stack.pop_all()

    def set_up(self, script: str, variables: Mapping[str, object]) -> Steps[ScriptResult]:
        """Run a set-up script as the agent's user and in its environment. Processes that it starts keep running."""
        return self._run_script(self._setup_shell, f"{self._agent_prelude} exec", script, variables)

    def check(
        self, script: str, variables: Mapping[str, object], *, writable_vault: bool = False
    ) -> Steps[ScriptResult]:
        """Run a script that checks the agent's work, with shell `variables` set, and return its status and output.

        In a sandboxed task it gets a sandbox of its own. `writable_vault` lets it save data in `$VAULT`, a folder that
        is hidden from the agent, for later checks to compare with.
        """
        bwrap = [self._bwrap, *confinement.check_args(self._scenario, writable_vault=writable_vault)]
        wrapper = shlex.join(bwrap) if self._scenario.confine else ""
        prefix = f"export {_assignments(self._check_env)}; exec {wrapper}"
        return self._run_script(self._check_shell, prefix, script, variables)

    def start_shell(self, rc: str) -> Steps[ScriptResult]:
        """Start the agent's interactive bash, with `rc` as its rc file, in a new session that controls the terminal."""
        shell = "setsid --fork --ctty bash --noprofile --rcfile /dev/fd/4 -i"
        command = f"({self._agent_prelude} exec {shell} 4<<<{shlex.quote(rc)} <&3 >&3 2>&3 3<&-)"
        return self._setup_shell.run(command, _GRACE_S)

    def close(self) -> None:
        self._resources.close()

    def _prepare_environment(self, seed: int, stack: contextlib.ExitStack) -> None:
        """Choose the task's folders and port, and build the environments of the agent and the checks."""
        if self._scenario.confine:
            scratch, vault, private = self._scenario.folder, confinement.VAULT, confinement.PRIVATE
            port = _PORT
            own = {"PATH": confinement.PATH, "HOME": scratch, "USER": confinement.USER}
        else:
            root = stack.enter_context(tempfile.TemporaryDirectory(prefix="outlive-", ignore_cleanup_errors=True))
            scratch, vault, private = (f"{root}/{name}" for name in ("scratch", "vault", "private"))
            for folder in (scratch, vault, private, *(f"{scratch}/{name}" for name in self._scenario.volumes)):
                Path(folder).mkdir(parents=True, exist_ok=True)
            own = {name: os.environ[name] for name in _INHERITED_ENV if name in os.environ} | {"PATH": host_path()}
            port = _free_port()
        self.variables = {"SCRATCH": scratch, "PORT": str(port)}
        self._env = _BASE_ENV | own | self.variables
        self._check_env = {"VAULT": vault, "HOME": private, "TMPDIR": private}
        self._bwrap = shutil.which("bwrap", path=confinement.PATH) or "bwrap"
        # Found now, since a task's own PATH may lead to files that the agent writes.
        self._timeout, self._bash = (
            shlex.quote(shutil.which(name, path=own["PATH"]) or name) for name in ("timeout", "bash")
        )
        given = {name: Template(text).safe_substitute(self._env) for name, text in self._scenario.env.items()}
        limits = f"{confinement.ulimit(self._scenario)};" if self._scenario.confine else ""
        self._agent_prelude = f"{limits} cd {shlex.quote(scratch)}; export SCRATCH {_assignments(given)};"
        self.variables["SEED"] = str(seed)

    def _boot(self, tap: Callable[[str], str]) -> Bridge:
        """Start the sandbox and both background shells on a new pseudo-terminal, and return the connection to it.

        `tap` is called with each piece of the terminal's output, and returns the text to show on the screen.
        """
        scenario = self._scenario
        setup_shell, check_shell = self._setup_shell, self._check_shell
        with contextlib.ExitStack() as stack:

            def temporary_fd(content: bytes) -> int:
                fd = memory_file(content)
                stack.callback(os.close, fd)
                return fd

            self._archive = temporary_fd(_archive(scenario))
            etc = confinement.etc_files(scenario) if scenario.confine else {}
            files = {path: temporary_fd(text.encode()) for path, text in etc.items()}
            pass_fds = (
                setup_shell.child_fd,
                setup_shell.log_fd,
                check_shell.child_fd,
                check_shell.log_fd,
                self._archive,
                *files.values(),
            )
            inner = shlex.join([self._bwrap, *confinement.agent_args()]) if scenario.confine else ""
            # Neither shell may inherit the other's files.
            close_setup = f"{setup_shell.child_fd}<&- {setup_shell.log_fd}<&-"
            close_check = f"{check_shell.child_fd}<&- {check_shell.log_fd}<&-"
            script = (
                f"setsid --fork {inner} bash 3<&0 {setup_shell.redirections} {close_check}\n"
                f"exec bash {check_shell.redirections} {close_setup} {self._archive}<&-"
            )
            outer = [self._bwrap, *confinement.outer_args(scenario, files)] if scenario.confine else []
            supervision = Supervision(
                folder="/" if scenario.confine else self.variables["SCRATCH"],
                # Root must become nobody, because Linux never limits the number of root's processes.
                user=_NOBODY if scenario.confine and os.geteuid() == 0 else 0,
                takes_terminal=False,
                pass_fds=pass_fds,
                memory_mb=scenario.limits.memory_mb if scenario.confine else 0,
            )
            program = Program([*outer, "bash", "-c", script], self._env, None, scenario.columns, scenario.rows)
            bridge = Bridge(replace(program, supervision=supervision), tap=tap, wait=False)
        setup_shell.close_child_fd()
        check_shell.close_child_fd()
        return bridge

    def _unpack(self) -> None:
        """Unpack the task's files into the agent's working folder, and apply resource limits to the set-up shell.

        Raises `InputError` if that fails or the sandbox did not start.
        """
        limits = confinement.ulimit(self._scenario, spare_processes=_SPARE_PROCESSES) if self._scenario.confine else ":"
        # Pid 1 ignores signals that it has no handler for. Bash handles these three, so make its handlers do nothing.
        command = (
            f"trap : INT TERM HUP; {limits} && tar -x --no-same-owner <&{self._archive} && exec {self._archive}<&-"
        )
        try:
            result = run_to_end(self._setup_shell.run(command, self._scenario.script_timeout_s + _GRACE_S))
        except MachineLostError as error:
            self.bridge.settle(1)
            raise InputError(
                f"The sandbox did not start: {self.bridge.screen.snapshot().text.strip() or error}"
            ) from None
        if result.status:
            raise InputError(f"The scratch folder could not be filled, or the limits set: {result.output}")

    def _run_script(
        self, background: BackgroundShell, prefix: str, script: str, variables: Mapping[str, object]
    ) -> Steps[ScriptResult]:
        """Run a script in the `background` shell with `variables` set, and kill it after `script_timeout_s`.

        `prefix` is shell text that goes before the command, to set its environment or sandbox. The script goes through
        a pipe and the variables are not exported, so the agent cannot read them in /proc.
        """
        functions = f"{self._scenario.functions}\n" if self._scenario.functions else ""
        text = f"{_assignments({**self.variables, **variables})}; {functions}{script}"
        timeout_s = self._scenario.script_timeout_s
        shell = f"""{self._timeout} -s KILL {timeout_s:f} {self._bash} -ec 'eval "$(</dev/stdin)"'"""
        began = time.monotonic()
        result = yield from background.run(
            f"printf %s {shlex.quote(text)} | ({prefix} {shell}) 3<&-", timeout_s + _GRACE_S
        )
        is_late = result.status == _KILLED_STATUS and time.monotonic() - began >= timeout_s
        return (
            ScriptResult(_KILLED_STATUS, f"It took more than script_timeout_s, {timeout_s:g} s.") if is_late else result
        )


def host_path() -> str:
    """The PATH for a task that runs with no sandbox: Outlive's own, and the standard folders.

    Relative entries are dropped, as they would let a local file stand in for a trusted command.
    """
    folders = f"{os.environ.get('PATH', '')}:{confinement.PATH}".split(":")
    return ":".join(dict.fromkeys(folder for folder in folders if folder.startswith("/")))


def _assignments(variables: Mapping[str, object]) -> str:
    return " ".join(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _archive(scenario: TerminalScenario) -> bytes:
    """Return a tar archive of the scenario's `bring` paths and `files`."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:

        def check_fits(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            if content.tell() + entry.size > scenario.limits.disk_mb * 2**20:
                raise InputError(f"bring: {entry.name} does not fit in limits.disk_mb, {scenario.limits.disk_mb}.")
            return entry

        for path in map(Path, scenario.bring):
            archive.add(path.resolve(), path.name, filter=check_fits)
        for name, text in scenario.files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            entry.mtime = int(time.time())
            entry.mode = 0o755 if text.startswith("#!") else 0o644
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()
