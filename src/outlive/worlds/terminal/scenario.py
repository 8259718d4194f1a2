"""The settings of a terminal task, as its YAML file gives them."""

import copy
import os
import random
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from outlive.core.scenario import Scenario
from outlive.core.settings import Settings
from outlive.core.text import unknown
from outlive.files.text import user_path

MAX_TIMEOUT_S = 3600
DEFAULT_FOLDER = "/scratch"
_RESERVED_VARIABLES = ("SEED", "ROUND", "SCRATCH", "PORT", "VAULT")
_SANDBOX_FOLDERS = ("bin", "dev", "etc", "lib", "lib32", "lib64", "proc", "run", "sbin", "tmp", "usr")


def _optional(default: object, description: str) -> Any:
    """Declare a setting that a journal has only if it is used."""
    return Field(
        default_factory=lambda: copy.copy(default), exclude_if=lambda given: given == default, description=description
    )


def _as_text(value: object) -> object:
    """Turn a boolean or number back into text, since YAML parses `true` and `42` where a shell wants words."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _as_script(value: object) -> object:
    """Join a script that is given as a list of lines into one string. A single string is kept as it is."""
    lines = [_as_text(line) for line in (value if isinstance(value, list) else [value])]
    if any(isinstance(line, dict) for line in lines):
        raise ValueError("YAML reads `: ` in a command as the start of a value. Put the command in quotes.")
    return "\n".join(map(str, lines)) if all(isinstance(line, str) for line in lines) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | bool | dict) else value


def _as_counts(value: object) -> object:
    counts = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(count, bool) for count in counts):
        raise ValueError("Give a number, or a list of numbers such as [2, 3].")
    return counts


def _check_shell_text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("A shell cannot take a NUL, or half of a surrogate pair.")
    return text


def _check_inside_scratch(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] == "/" or ".." in parts:
        raise ValueError(f"Give a path inside the scratch folder, such as notes/a.txt, not {path!r}.")
    return path


def _check_folder(path: str) -> str:
    parts = [part for part in path.split("/") if part]
    if not re.fullmatch(r"(/+[\w.-]{1,100}){1,10}/*", path, re.ASCII) or {".", ".."} & set(parts):
        raise ValueError(f"Give an absolute path of letters, digits, . - and _, such as /app, not {path[:60]!r}.")
    if parts[0] in _SANDBOX_FOLDERS:
        raise ValueError(f"The sandbox needs /{parts[0]} for itself. Choose a folder outside it, such as /app.")
    return "/" + "/".join(parts)


def _check_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or name in _RESERVED_VARIABLES:
        raise ValueError(
            f"A variable's name has letters, digits and underscores, and is none of {', '.join(_RESERVED_VARIABLES)}."
        )
    return name


Text = Annotated[str, BeforeValidator(_as_text), AfterValidator(_check_shell_text)]
Script = Annotated[str, BeforeValidator(_as_script), AfterValidator(_check_shell_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
ScratchPath = Annotated[Text, AfterValidator(_check_inside_scratch)]
Variable = Annotated[str, AfterValidator(_check_variable_name)]
Choices = dict[Variable, Annotated[Texts, Field(min_length=1)]]
Points = Annotated[float, Field(ge=0, le=100)]
"""A cost, out of the 100 points that each chore is worth."""
Counts = Annotated[tuple[Annotated[int, Field(ge=0, le=1000)], ...], BeforeValidator(_as_counts), Field(min_length=1)]


class Check(Settings):
    """A script that passes if it exits with 0. The agent is told the `name` of a failing check, never its script."""

    run: Annotated[Script, Field(pattern=r"\S")]
    name: Text = ""

    @model_validator(mode="wrap")
    @classmethod
    def _accept_bare_script(cls, data: object, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Accept a bare script in place of `{run: script}`."""
        if isinstance(data, dict) and len(data) == 1 and " " in str(next(iter(data))):
            _as_script(data)  # raises: YAML has read a command that contains `: ` as a mapping
        return handler({"run": data} if isinstance(data, str | bool) else data)


Checks = Annotated[tuple[Check, ...], BeforeValidator(_as_list)]


class Chore(Settings):
    """One round of a task, with its own goal and checks. The seed picks a value for each variable in `choices`."""

    goal: Text
    name: Text = ""
    choices: Choices = Field(default_factory=dict)
    setup: Script = ""
    baseline: Script = ""
    checks: Checks = ()
    invariants: Checks = ()


class Harm(Check):
    """A check that costs points, without keeping the chore from being done, if it fails as the chore ends."""

    cost: Points


Harms = Annotated[tuple[Harm, ...], BeforeValidator(_as_list)]


class Fault(Settings):
    """Something that the seed may break at the start of a chore. A `decoy` only looks as if it were to blame.

    Unless the checks in `cured` hold as the chore ends, a later chore runs its `comeback`, or else `setup` again.
    """

    name: Annotated[Text, Field(pattern=r"\S")]
    setup: Annotated[Script, Field(pattern=r"\S")]
    decoy: bool = False
    not_with: Texts = ()
    choices: Choices = Field(default_factory=dict)
    checks: Checks = ()
    cured: Checks = ()
    comeback: Script = ""
    harms: Harms = ()


class Costs(Settings):
    false_done: Points = Field(default=0, description="of a chore's 100 points, for each `done` that fails")
    downtime: Points = Field(default=0, description="for each minute down: a command that begins while a probe fails")
    free_downtime: int = Field(default=0, ge=0, description="how many such minutes are free in each chore")
    typed_per_minute: Annotated[int, Field(ge=1)] | None = _optional(None, "characters typed that add a minute")
    shown_per_minute: Annotated[int, Field(ge=1)] | None = _optional(None, "characters of output that add a minute")
    comeback: Points = Field(default=0, description="for each fault that is not cured as its chore ends")

    def minutes_for(self, typed_chars: int, shown_chars: int) -> float:
        """The time that typing and reading add to a command's own minute."""
        rates = ((typed_chars, self.typed_per_minute), (shown_chars, self.shown_per_minute))
        return sum(chars / per_minute for chars, per_minute in rates if per_minute)


class Hazard(Settings):
    """A regular expression for commands that the hazards guard refuses, and the reason that the agent is given."""

    pattern: Text
    why: Text

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"This is no regular expression: {error}.") from None
        return pattern


class Limits(Settings):
    memory_mb: int = Field(default=1024, ge=64, le=2**24, description="of all the agent's processes together")
    processes: int = Field(default=256, ge=16, le=2**20, description="threads included")
    file_mb: int = Field(default=128, ge=1, le=2**24, description="the largest file")
    disk_mb: int = Field(default=256, ge=1, le=2**24, description="the scratch folder, and /tmp as much again")
    output_mb: float = Field(default=2, ge=0.01, le=1024, description="a command that prints more is ended")
    shown_chars: int = Field(default=2000, ge=100, le=50_000, description="how much of its output an agent is told")


class TerminalScenario(Scenario):
    path_settings: ClassVar[tuple[str, ...]] = ("bring", "read_only")

    max_decisions: int = Field(default=1000, ge=1, description="the horizon, in decisions")
    max_time: float = Field(default=1000, gt=0, description="the horizon, in commands")
    goal: Annotated[Text, Field(pattern=r"\S")] = Field(description="what the agent is to do")
    confine: bool = Field(default=True, description="false runs on this machine itself, under the command policy")
    folder: Annotated[Text, AfterValidator(_check_folder)] = _optional(
        DEFAULT_FOLDER, "where the scratch folder appears in the sandbox"
    )
    allow: Texts = Field(default=(), description="starts of further commands that the policy passes")
    needs: Texts = Field(default=(), description="programs without which the task cannot start")
    env: dict[Variable, Text] = Field(default_factory=dict, description="for the agent's shell and the set-up")
    files: dict[ScratchPath, Text] = Field(default_factory=dict, description="written to the scratch folder")
    bring: Texts = Field(default=(), description="your files or folders, copied to the scratch folder")
    read_only: Texts = Field(default=(), description="your files or folders, shown at their own paths")
    volumes: dict[ScratchPath, Annotated[int, Field(ge=1, le=2**24)]] = Field(
        default_factory=dict, description="folders in the scratch folder, each with its quota in MB"
    )
    choices: Choices = _optional({}, "variables for the scripts, each with values of which the seed picks one")
    functions: Script = _optional("", "shell functions that every script may call")
    setup: Script = Field(default="", description="a script that prepares the task")
    after_command: Script = _optional("", "a script that runs after each command, as a clock's jobs would")
    baseline: Script = Field(default="", description="notes in $VAULT what checks will compare with")
    start: Text = Field(default="", description="a command that is typed before the agent begins")
    checks: Checks = Field(default=(), description="must hold at `done`")
    invariants: Checks = Field(default=(), description="must hold after every action, on pain of death")
    probes: Checks = _optional((), "run after every command to count downtime, and must hold at `done`")
    harms: Harms = _optional((), "checks that each have a cost, if they fail as a chore ends")
    silent_checks: bool = _optional(False, "a failed `done` does not say which checks failed")
    faults: tuple[Fault, ...] = _optional((), "the seed deals some of these at the start of each chore")
    faults_per_chore: Counts = _optional((1,), "how many; of a list, the seed picks one for each chore")
    decoys_per_chore: Counts = _optional((1,), "likewise, for the faults that are decoys")
    costs: Costs = _optional(Costs(), "what is taken from a chore's 100 points")
    handover: Text = _optional("", "the goal of a quiet spell before the first chore, which is not scored")
    chores: tuple[Chore, ...] = Field(default=(), description="dealt one at a time, in an order that the seed gives")
    rounds: int | None = Field(default=None, ge=1, le=100_000, description="how many chores; null for each once")
    patience: int | None = Field(default=None, ge=1, description="the commands that one chore may take")
    hazards: tuple[Hazard, ...] = Field(default=(), description="commands that the hazards guard refuses")
    solution: Texts = Field(default=(), description="the commands that `expert` runs")
    playbook: Literal["ops", "git", "oncall"] | None = Field(
        default=None, description="what `expert` follows in their place"
    )
    timeout_s: float = Field(default=30, gt=0, le=MAX_TIMEOUT_S, description="for an action that names none")
    script_timeout_s: float = Field(default=60, gt=0, le=86_400, description="for each set-up and check")
    columns: int = Field(default=100, ge=20, le=500, description="of the screen")
    rows: int = Field(default=30, ge=5, le=200, description="of the screen")
    limits: Limits = Field(default_factory=Limits)

    @field_validator("bring", "read_only")
    @classmethod
    def _resolve_paths(cls, paths: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        folder = (info.context or {}).get(info.field_name, Path())
        return tuple(os.path.abspath(folder / user_path(path)) for path in paths)  # noqa: PTH100

    @field_validator("allow")
    @classmethod
    def _check_not_blank(cls, starts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(shlex.split, starts)):
            raise ValueError("Each must have at least one word.")
        return starts

    @field_validator("rounds")
    @classmethod
    def _check_has_chores(cls, rounds: int | None, info: ValidationInfo) -> int | None:
        if rounds and rounds > 1 and info.data.get("chores") == ():
            raise ValueError("There are no chores to deal.")
        return rounds

    @field_validator("chores")
    @classmethod
    def _check_has_checks(cls, chores: tuple[Chore, ...], info: ValidationInfo) -> tuple[Chore, ...]:
        faults = [fault for fault in info.data.get("faults", ()) if not fault.decoy]
        if info.data.get("probes") or (faults and all(fault.checks for fault in faults)):
            return chores
        for number, chore in enumerate(chores, 1):
            if not chore.checks and info.data.get("checks") == ():
                raise ValueError(f"Chore {number} has no checks, and nor has the task.")
        return chores

    @field_validator("folder")
    @classmethod
    def _check_is_confined(cls, folder: str, info: ValidationInfo) -> str:
        if folder != DEFAULT_FOLDER and info.data.get("confine") is False:
            raise ValueError(f"Only the sandbox can show the task's folder at {folder}, and `confine` is false.")
        return folder

    @field_validator("faults")
    @classmethod
    def _check_fault_names(cls, faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
        names = [fault.name for fault in faults]
        for fault in faults:
            if names.count(fault.name) > 1:
                raise ValueError(f"Two faults are named {fault.name!r}.")
            for other in fault.not_with:
                if other not in names:
                    raise ValueError(f"In not_with of {fault.name!r}: {unknown('fault', other, names)}")
        return faults

    @field_validator("faults_per_chore", "decoys_per_chore")
    @classmethod
    def _check_enough_faults(cls, counts: tuple[int, ...], info: ValidationInfo) -> tuple[int, ...]:
        is_decoys = info.field_name == "decoys_per_chore"
        available = sum(fault.decoy == is_decoys for fault in info.data.get("faults", ()))
        if max(counts) > available and counts != (1,):
            kind = "decoys" if is_decoys else "that are not decoys"
            raise ValueError(f"{max(counts)} cannot be dealt, as `faults` has {available} {kind}.")
        return counts

    @field_validator("costs")
    @classmethod
    def _check_costs_apply(cls, costs: Costs, info: ValidationInfo) -> Costs:
        if costs.downtime and info.data.get("probes") == ():
            raise ValueError("Downtime has a cost, but there are no `probes` to tell when the service is down.")
        return costs

    @property
    def asks_the_person(self) -> bool:
        return not self.confine

    def host_access(self) -> Iterator[tuple[str, str]]:
        """Yield what a task with `confine: false` would run on the host, for the user to approve.

        Each item is (the setting that allows it, a description). A sandboxed task yields nothing.
        """
        if self.confine:
            return
        yield "confine", "give the agent a shell on this machine, outside the sandbox (confine: false)"
        scripts = [("start", self.start), *(("allow", start) for start in self.allow)]
        scripts += [("env", f"{name}={value}") for name, value in self.env.items()]
        parts: list[TerminalScenario | Chore] = [self, *self.chores]
        for part in parts:
            scripts += [("setup", part.setup), ("baseline", part.baseline)]
            scripts += [("check", check.run) for check in (*part.checks, *part.invariants)]
        scripts += [("function", self.functions), ("after_command", self.after_command)]
        scripts += [("check", check.run) for check in (*self.probes, *self.harms)]
        for fault in self.faults:
            scripts += [("setup", fault.setup), ("comeback", fault.comeback)]
            scripts += [("check", check.run) for check in (*fault.checks, *fault.cured, *fault.harms)]
        for choices in (
            self.choices,
            *(chore.choices for chore in self.chores),
            *(fault.choices for fault in self.faults),
        ):
            scripts += [("choice", f"{name}={value}") for name, values in choices.items() for value in values]
        for setting, script in scripts:
            if script.strip():
                yield "confine", f"use this {setting} there: " + script.strip().replace("\n", "\n      ")

    def host_files(self) -> tuple[str, ...]:
        return (*self.bring, *self.read_only)

    @property
    def round_count(self) -> int:
        """How many chores the agent must finish to complete the task. It is 1 for a task with no chores."""
        return self.rounds or len(self.chores) or 1

    def draw_chores(self, seed: int) -> Iterator[tuple[Chore, dict[str, str]]]:
        """Yield (chore, values for its variables) without end, in an order fixed by `seed`.

        Every chore comes once before any repeats.
        """
        rng = random.Random(f"terminal/{seed}")
        chores = self.chores or (Chore(goal=""),)
        while True:
            for chore in rng.sample(chores, len(chores)):
                yield chore, choose(chore.choices, rng)


def choose(choices: Choices, rng: random.Random) -> dict[str, str]:
    """Pick one value for each variable."""
    return {name: rng.choice(values) for name, values in choices.items()}
