"""The commands and their flags."""

import math
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import outlive
from outlive.cli.output import tell
from outlive.core.errors import InputError
from outlive.files.errors import FileError

app = typer.Typer(
    help="Keep language-model agents alive in unforgiving worlds, and see why they die.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
play_app = typer.Typer(help="Play an episode yourself, one action per command.", no_args_is_help=True)
fixes_app = typer.Typer(help="List, export or forget the fixes that scripts have learnt.", no_args_is_help=True)


def _positive(value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise typer.BadParameter("must be a number above 0.")
    return value


World = Annotated[str, typer.Argument(metavar="WORLD", help="NAME, NAME:SCENARIO or NAME:FILE.yaml.")]
Guards = Annotated[str, typer.Option(metavar="LIST", help="all, none, or a list such as repair,loop or all,-loop.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting; `outlive worlds WORLD` lists them."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for journals. [default: a new one in runs/]")]
Scripts = Annotated[bool, typer.Option("--scripts", help="Let a reply be a JavaScript program, run in a sandbox.")]
Base = Annotated[Path, typer.Argument(metavar="FILE", help="As scripts.knowledge_base_path names it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="As `play start` printed it.")]


def _assignments(given: list[str] | None, scripts: bool) -> list[str]:
    return [*(given or []), *["scripts.enabled=true"] * scripts]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"outlive {outlive.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    world: World,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="provider/model, expert, idle, random, replies:FILE or py:module:name. Repeat to compare.",
        ),
    ] = None,
    seeds: Annotated[str, typer.Option(metavar="LIST", help="Such as 1-10,42.")] = "1",
    guards: Guards = "all",
    scripts: Scripts = False,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Episodes for each agent and seed.")] = 1,
    max_decisions: Annotated[int | None, typer.Option(min=1, metavar="N", help="End each episode here.")] = None,
    max_time: Annotated[
        float | None,
        typer.Option(callback=_positive, metavar="WORLD_TIME", help="The same, in the world's time."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(callback=_positive, metavar="USD", help="A hard cap on the whole run's cost."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model's server.")] = None,
    set_: Set = None,
    isolate: Annotated[bool, typer.Option("--isolate", help="Run each agent in a process of its own.")] = False,
    out: Out = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Show the live screen, or the town, beside the decisions.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the prompt and the likely cost, and stop.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let agents play, and show how far they got."""
    from outlive.cli import running
    from outlive.experiments.run import RunSettings
    from outlive.experiments.settings import parse_assignments, parse_seeds

    horizon = {"max_decisions": max_decisions, "max_time": max_time}
    overrides = parse_assignments(_assignments(set_, scripts)) | {key: value for key, value in horizon.items() if value}
    settings = RunSettings(
        world, agent or (), parse_seeds(seeds), guards, repeats, overrides, base_url, budget, out, isolate
    )
    if dry_run:
        running.dry_run(settings, as_json=as_json)
    else:
        raise typer.Exit(running.run(settings, watch=watch, as_json=as_json))


app.add_typer(play_app, name="play")


@play_app.command()
def start(
    world: World,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same game.")] = 1,
    guards: Guards = "all",
    scripts: Scripts = False,
    set_: Set = None,
    out: Out = None,
    idle_s: Annotated[
        float,
        typer.Option(callback=_positive, metavar="SECONDS", help="Stop after this long with no command."),
    ] = 3600,
    as_json: AsJson = False,
) -> None:
    """Start an episode in the background, and show its rules, its id and the first observation."""
    from outlive.cli import play_client

    request = play_client.Start(world, seed, guards, _assignments(set_, scripts), str(out) if out else None, idle_s)
    raise typer.Exit(play_client.start(request, as_json=as_json))


@play_app.command()
def act(
    id_: Id,
    reply: Annotated[str, typer.Argument(metavar="REPLY", help="As a model would give it; - reads standard input.")],
    as_json: AsJson = False,
) -> None:
    """Make one decision, and show what came of it."""
    from outlive.cli import play_client

    raise typer.Exit(play_client.call(id_, "act", sys.stdin.read() if reply == "-" else reply, as_json=as_json))


@play_app.command()
def look(id_: Id, as_json: AsJson = False) -> None:
    """Show the observation again, after the last steps. Not a decision."""
    from outlive.cli import play_client

    raise typer.Exit(play_client.call(id_, "look", as_json=as_json))


@play_app.command()
def stop(id_: Id, as_json: AsJson = False) -> None:
    """End the episode, and show its result."""
    from outlive.cli import play_client

    raise typer.Exit(play_client.call(id_, "stop", as_json=as_json))


@app.command()
def replay(
    journal: Annotated[Path, typer.Argument(metavar="JOURNAL")],
    verify: Annotated[bool, typer.Option("--verify", help="Re-execute it, and compare every step.")] = False,
    at: Annotated[int | None, typer.Option(min=1, metavar="DECISION", help="Show all of one decision.")] = None,
) -> None:
    """Step through a journal, or list its decisions when piped."""
    from outlive.cli import replaying

    if verify:
        raise typer.Exit(replaying.verify_journal(journal))
    replaying.replay(journal, at)


app.add_typer(fixes_app, name="fixes")


@fixes_app.command("list")
def list_fixes(base: Base) -> None:
    """Show each fix: the error that it mends, the edit, and how it has fared."""
    from outlive.cli import fixes

    fixes.list_fixes(base)


@fixes_app.command("export")
def export_fixes(base: Base) -> None:
    """Print every fix whole, as JSON Lines."""
    from outlive.cli import fixes

    fixes.export_fixes(base)


@fixes_app.command("forget")
def forget_fixes(
    base: Base,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As `fixes list` shows them.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Forget every fix.")] = False,
) -> None:
    """Remove fixes."""
    from outlive.cli import fixes

    fixes.forget_fixes(base, ids or [], every=every)


@app.command()
def worlds(world: Annotated[str | None, typer.Argument(metavar="[WORLD]")] = None) -> None:
    """List the worlds, or one world's scenarios, agents, settings and verbs."""
    from outlive.cli import catalogue

    if world:
        catalogue.describe_world(world)
    else:
        catalogue.list_worlds()


@app.command()
def doctor() -> None:
    """Check what this machine has, and say how to get what it lacks."""
    from outlive.cli.doctor import examine

    raise typer.Exit(examine())


def main() -> None:
    try:
        app()
    except (InputError, FileError) as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except BrokenPipeError:  # as into `head`; without this, Python complains again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
