"""Prints the output of `outlive worlds`: the list of worlds, or the details of one."""

import json
from collections.abc import Iterator

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from outlive.cli.output import show
from outlive.config import registry
from outlive.config.episode import EpisodeConfig
from outlive.config.scenarios import load_scenario, scenario_names
from outlive.core.errors import InputError
from outlive.models.settings import ModelSettings
from outlive.spatial.spec import SPATIAL, can_play

_MAX_VALUE_CHARS = 30


def list_worlds() -> None:
    for name in registry.world_names():
        try:
            show(f"{name:<10} {registry.world_factory(name).summary}")
        except InputError as error:  # a broken plug-in must not hide the other worlds
            show(f"{name:<10} {error}")
    show("\n`outlive worlds WORLD` shows its scenarios, agents, settings and verbs.")


def describe_world(world: str) -> None:
    config = EpisodeConfig.load(world, "all", {})
    factory = config.factory
    name = registry.split_world(world)[0]
    scenarios = {each: load_scenario(factory, each, {})[0] for each in scenario_names(factory)}
    agents = list(registry.scripted_agents(factory))
    if can_play(factory):
        agents.append(f"{SPATIAL}[:DIR]")
    sections = {
        "Scenarios": (f"{name}:{each}  {scenario.description}" for each, scenario in scenarios.items()),
        "Agents": [", ".join(agents), "provider/model, replies:FILE, py:module:name"],
        "Guards": [", ".join(config.settings.guards)],
        "Settings, for --set or a scenario file": _settings(config.scenario, ""),
        "Settings of a model, for --set": _settings(ModelSettings(), "model."),
        "Verbs": config.rulebook.verbs.help.splitlines(),
    }
    show(f"{name}: {factory.summary} Time is in {config.rulebook.time_unit}.")
    for title, lines in sections.items():
        show("\n  ".join([f"\n{title}:", *lines]))


def _settings(values: BaseModel, prefix: str) -> Iterator[str]:
    """Yield a line for each setting in `values`, with its dotted name after `prefix`, its value and its help."""
    fields = type(values).model_fields
    dumped = values.model_dump(mode="json", exclude={"description"})
    # A setting that journals leave out while it is unset is not in the dump.
    left_out = [key for key, field in fields.items() if field.description and field.exclude_if and key not in dumped]
    unset = {key: to_jsonable_python(getattr(values, key)) for key in left_out if getattr(values, key) != {}}
    for key, value in (dumped | unset).items():
        description = fields[key].description
        group = getattr(values, key)
        if isinstance(group, BaseModel) and not description:
            yield from _settings(group, f"{prefix}{key}.")
        else:
            shown = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            setting = f"{prefix}{key}={shown if len(shown) < _MAX_VALUE_CHARS else '...'}"
            yield f"{setting:<26} {description or ''}".rstrip()
