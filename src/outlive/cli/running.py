"""`outlive run`."""

import asyncio
import contextlib
import json
import signal
import sys
from dataclasses import asdict

from outlive.cli.output import show, tell
from outlive.cli.progress import Progress
from outlive.cli.results import print_results, results_json
from outlive.cli.wording import dollars
from outlive.core.world import Ending
from outlive.experiments.estimate import estimate
from outlive.experiments.run import Run, RunSettings

_WATCH_PAUSE_S = 0.15  # a scripted agent is otherwise too quick to follow


def run(settings: RunSettings, *, watch: bool, as_json: bool) -> int:
    """The exit status."""
    # What a user's own agent prints must not get into the result.
    with contextlib.redirect_stdout(sys.stderr):
        playing = Run(settings)
        playing.stage.kind.prepare(tell)
        time_unit = playing.stage.rulebook.time_unit
        progress = Progress(playing.size, time_unit, watch=watch)
        interrupted = False
        with progress.live if sys.stderr.isatty() else contextlib.nullcontext():
            try:
                asyncio.run(_play(playing, progress))
            except (KeyboardInterrupt, asyncio.CancelledError):
                interrupted = True
    if (unplayed := playing.size - len(playing.rows)) and not interrupted:
        tell(f"The budget was spent, and {unplayed} of {playing.size} episodes were not started.")
    if as_json:
        print(json.dumps(results_json(playing.rows)))
    elif playing.rows:
        print_results(playing.rows, time_unit)
        show(f"Journals are in {playing.folder}. To step through one: outlive replay JOURNAL")
    failed = any(row.ending in (Ending.PROVIDER_ERROR, Ending.HARNESS_ERROR) for row in playing.rows)
    return 130 if interrupted else int(failed)


async def _play(playing: Run, progress: Progress) -> None:
    if (task := asyncio.current_task()) and sys.platform != "win32":
        for stop in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(stop) is not signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
    await playing.play(progress.hear, _WATCH_PAUSE_S if progress.animated else 0)


def dry_run(settings: RunSettings, *, as_json: bool) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        playing = Run(settings, dry_run=True)
        playing.stage.kind.prepare(tell)
        prompt, estimates = estimate(playing)
    if as_json:
        texts = {"system": prompt.system, "user": prompt.user}
        print(json.dumps({"prompt": texts, "estimates": list(map(asdict, estimates))}))
        return
    show(f"--- system ---\n{prompt.system}\n\n--- user ---\n{prompt.user.strip()}\n\n--- estimated cost ---")
    for cost in estimates:
        if not cost.input_tokens:
            show(f"{cost.agent}: calls no model that Outlive can price.")
        elif cost.typical_usd_per_decision is None:
            show(f"{cost.agent}: about {cost.input_tokens:,} input tokens a decision, at an unknown price.")
            show("  To price it, set model.price_input and model.price_output, in USD per million tokens.")
        else:
            show(
                f"{cost.agent}: about {cost.input_tokens:,} input tokens and {dollars(cost.typical_usd_per_decision)} "
                f"a decision without caching, or up to {dollars(cost.most_usd_per_decision)} with long reasoning.\n"
                f"  {dollars(cost.typical_usd_at_horizon)} for {cost.episodes} x {cost.max_decisions:,} decisions, "
                "if every episode lives to the horizon. --budget and --max-decisions cap it."
            )
