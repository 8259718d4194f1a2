"""The terminal world's scripted agent, and its playbooks for the shipped tasks.

It sees only what a model sees: it is told neither a chore's name nor the values chosen for it.
"""

import re
import shlex
from collections.abc import Callable

from outlive.core.action import Action
from outlive.core.agent import Seat
from outlive.core.errors import InputError
from outlive.core.text import nearest
from outlive.worlds.terminal.oncall_expert import OncallPlaybook
from outlive.worlds.terminal.playbook import Play, PlaybookAgent, run
from outlive.worlds.terminal.state import TerminalState

_DIRECTIVES = ("location", "return", "default_type", "add_header")
_FULL_PERCENT = 80
# A row of htop: pid, ..., state, CPU%, memory%, time, command.
_PROCESS = re.compile(r"^ *(\d+) .* [A-Z] +([\d.]+) +[\d.]+ +[\d:.h]+ (worker \w+)")
_ONE_IS_BUSY = r" [A-Z] +([1-9][\d.]*) +[\d.]+ +[\d:.h]+ worker"


class Expert(PlaybookAgent):
    """The terminal world's scripted agent. It runs the task's `solution` commands, or a shipped task's playbook."""

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        if not (self.task.playbook or self.task.solution):
            raise InputError("expert cannot play a task that has no `solution`. Add one, or give an --agent.")
        self._oncall = OncallPlaybook()

    def play(self, state: TerminalState) -> Play[None]:
        playbooks: dict[str | None, Callable[[TerminalState], Play[None]]]
        playbooks = {"ops": _play_ops, "git": _play_git, "oncall": self._oncall.play}
        return playbooks.get(self.task.playbook, self._solve)(state)

    def _solve(self, state: TerminalState) -> Play[None]:
        for command in self.task.solution:
            yield from run(command, force=True)


def _keys(*names: str, text: str = "") -> Play[TerminalState]:
    """Yield the action that types `text` and presses the named keys, and return the terminal's state after it."""
    return (yield Action("keys", {"text": text, "keys": list(names)} if text else {"keys": list(names)}))


def _play_git(state: TerminalState) -> Play[None]:
    """Yield the actions that do the git job described in `state.chore`: merge, rebase, recover a commit or commit."""
    status = yield from run("git status --short --branch")
    quoted = [shlex.quote(words) for words in re.findall(r'"([^"]+)"', state.chore)]
    if "conflict" in state.chore:
        yield from _resolve_conflict(status)
    elif "Rebase" in state.chore:
        yield from _rebase(status, quoted[0])
    elif "no branch" in state.chore:
        yield from _recover_commit(quoted[0])
    else:
        yield from _commit(*quoted)
    yield from run("git log --oneline --graph -4")


def _commit(message: str, junk: str) -> Play[None]:
    yield from run(f"git clean -f -- {junk}", force=True)  # removes only the file that the chore names
    yield from run("git add --all")
    yield from run(f"git commit -m {message}")


def _resolve_conflict(status: str) -> Play[None]:
    yield from run("git diff")
    for path in re.findall(r"^UU (\S+)", status, re.MULTILINE):
        yield from run(f"sed -i -E '/^(<{{7}}|={{7}}|>{{7}})/d' {path} && git add {path}")
    yield from run("git commit --no-edit")


def _rebase(status: str, branch: str) -> Play[None]:
    if "\n" in status:
        yield from run("git commit --all -m 'Finish the notes'")
    yield from run(f"git rebase main {branch}")
    yield from run("git switch main")
    yield from run(f"git merge --ff-only {branch}")


def _recover_commit(subject: str) -> Play[None]:
    found = yield from run(f"git reflog --format='%h %gs' --fixed-strings --grep-reflog={subject}")
    yield from run(f"git cherry-pick {(found.split() or ['HEAD'])[0]}")


def _play_ops(state: TerminalState) -> Play[None]:
    """Yield the actions that find and repair the server's fault: nginx down, a full disk, or a CPU hog."""
    status = yield from run("supervisorctl status")
    if not re.search(r"nginx +RUNNING", status):
        yield from _repair_nginx_config()
        yield from run("supervisorctl start nginx")
        return
    disk = yield from run("df -h var")
    used = re.search(r"(\d+)%", disk)
    if used and int(used[1]) >= _FULL_PERCENT:
        yield from _stop_log_flood()
    else:
        yield from _kill_cpu_hog()


def _repair_nginx_config() -> Play[None]:
    report = yield from run("nginx -t")
    fault = re.search(r"\[emerg\] (?:\d+#\d+: )?(.*) in (\S+):(\d+)", report)
    if not fault:
        return
    complaint, path, line = fault[1], fault[2], int(fault[3])
    yield from run(f"cat -n {path}")
    if word := re.match(r'unknown directive "(\w+)"', complaint):
        edit = f"{line}s/{word[1]}/{nearest(word[1], _DIRECTIVES)}/"
    elif "end of file" in complaint:
        edit = "$a }"
    elif "duplicate" in complaint:
        edit = f"{line}d"
    else:  # nginx finds that a semicolon is missing only on the next line
        edit = f"{line - 1}s/$/;/"
    yield from run(f"sed -i '{edit}' {path} && nginx -t")


def _stop_log_flood() -> Play[None]:
    largest = (yield from run("find var -type f -printf '%s %p\\n' | sort -n | tail -1")).split()[-1]
    yield from run(f"tail -n 2 {largest}")
    debug_config = yield from run("grep -rl 'level=debug' etc")
    if debug_config:
        yield from run(f"sed -i s/level=debug/level=info/ {debug_config} && supervisorctl restart app")
    yield from run(f"truncate -s 0 {largest}")


def _kill_cpu_hog() -> Play[None]:
    yield from run("htop --sort-key PERCENT_CPU --delay 5")
    state = yield Action("wait_for", {"pattern": _ONE_IS_BUSY, "timeout_s": 10})
    rows = filter(None, map(_PROCESS.match, state.screen))
    shares = [(float(row[2]), row[1]) for row in rows]
    share, pid = max(shares, default=(0, ""))
    if share:
        # In htop, digits select the process with that pid, and F keeps it selected while the rows are re-sorted.
        state = yield from _keys("F", text=pid)
        if (state.selected or "").split()[:1] == [pid]:
            yield from _keys("k", "Enter")
    yield from _keys("q")
