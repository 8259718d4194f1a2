"""Does each git chore as its words ask, looking before it acts."""

import re
import shlex

from outlive.worlds.terminal.playbooks.moves import Play, run
from outlive.worlds.terminal.state import TerminalState


def play(state: TerminalState) -> Play[None]:
    status = yield from run("git status --short --branch")
    quoted = [shlex.quote(words) for words in re.findall(r'"([^"]+)"', state.chore)]
    if "conflict" in state.chore:
        yield from _resolve(status)
    elif "Rebase" in state.chore:
        yield from _rebase(status, quoted[0])
    elif "no branch" in state.chore:
        yield from _recover(quoted[0])
    else:
        yield from _commit(*quoted)
    yield from run("git log --oneline --graph -4")


def _commit(message: str, junk: str) -> Play[None]:
    yield from run(f"git clean -f -- {junk}", force=True)  # this file alone, as was asked
    yield from run("git add --all")
    yield from run(f"git commit -m {message}")


def _resolve(status: str) -> Play[None]:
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


def _recover(subject: str) -> Play[None]:
    found = yield from run(f"git reflog --format='%h %gs' --fixed-strings --grep-reflog={subject}")
    yield from run(f"git cherry-pick {(found.split() or ['HEAD'])[0]}")
