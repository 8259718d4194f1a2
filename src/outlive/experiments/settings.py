"""The user's words for a run, checked and turned into values."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from outlive.core.errors import InputError
from outlive.core.names import unknown
from outlive.core.scenario import Scenario
from outlive.core.world import WorldKind
from outlive.files.yaml import parse_value, read_yaml
from outlive.models.settings import ModelSettings

_MAX_SEEDS = 100_000
_MODEL = "model."
M = TypeVar("M", bound=BaseModel)


def parse_seeds(text: str) -> tuple[int, ...]:
    """`1-10,42`. A seed named twice is played once."""
    seeds: list[int] = []
    for part in text.split(","):
        if not (match := re.fullmatch(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?", part)):
            raise InputError(f"--seeds: {part!r} is not a seed or a range. Write them as 1-10,42.")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise InputError(f"--seeds: the range {part.strip()} runs backwards.")
        if len(seeds) + last - first >= _MAX_SEEDS:
            raise InputError(f"--seeds: more than {_MAX_SEEDS:,} seeds.")
        seeds += range(first, last + 1)
    return tuple(dict.fromkeys(seeds))


def parse_assignments(assignments: Sequence[str]) -> dict[str, object]:
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write it as KEY=VALUE.")
        settings[key.strip()] = parse_value(value)
    return settings


def model_settings(overrides: Mapping[str, object]) -> ModelSettings:
    given = {key.removeprefix(_MODEL): value for key, value in overrides.items() if key.startswith(_MODEL)}
    return _validate(ModelSettings, given, lambda key, cause: InputError(f"--set {_MODEL}{key}: {cause}"))


def scenario_names(kind: WorldKind[Scenario]) -> list[str]:
    return sorted(path.stem for path in kind.scenario_folder.glob("*.yaml"))


def load_scenario(kind: WorldKind[Scenario], name: str, overrides: Mapping[str, object]) -> Scenario:
    """A shipped scenario or a file, with the user's settings laid over it."""
    if (name or "default") in scenario_names(kind):
        path = kind.scenario_folder / f"{name or 'default'}.yaml"
    elif (path := Path(name).expanduser()).suffix.lower() not in (".yaml", ".yml") and not path.is_file():
        raise InputError(f"{unknown('scenario', name, scenario_names(kind))} A file's name ends in .yaml.")
    document = read_yaml(path)
    if not document.data:
        raise document.error([], "the file holds no settings.")
    given = {key: value for key, value in overrides.items() if not key.startswith(_MODEL)}

    def blame(key: str, cause: str) -> Exception:
        return InputError(f"--set {key}: {cause}") if key in given else document.error([key], f"{key}: {cause}")

    elsewhere = [_MODEL + name for name in ModelSettings.model_fields] if given else []
    return _validate(kind.scenario_type, {**document.data, **given}, blame, elsewhere)


def _validate(
    model: type[M],
    data: Mapping[str, object],
    blame: Callable[[str, str], Exception],
    elsewhere: Sequence[str] = (),
) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0]) if fault["loc"] else ""
        if fault["type"] == "extra_forbidden":
            raise blame(key, unknown("setting", key, [*model.model_fields, *elsewhere])) from None
        raise blame(key, f"{fault['msg']}, not {str(fault['input'])[:60]!r}.") from None
