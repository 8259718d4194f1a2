"""CPU time a NetHack decision through HTTP, and the command's start, beside Inspect on the same loopback server."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from episodes import play
from figures import Figure, report
from patrol import Patrol

from outlive.core.agent import Agent, Seat
from outlive.models.prompt import Prompt
from outlive.worlds.nethack.expert.player import Expert

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import OUTLIVE, journal_lines, outlive, run_json
from support.model_server import Answer, ModelServer

INSPECT = str(Path(sys.executable).with_name("inspect"))
SEED, FEW, MANY, ROUNDS, STARTS = 2, 20, 1020, 5, 5


def recorded(agent: Callable[[Seat], Agent], folder: Path) -> tuple[list[str], list[Prompt]]:
    """The replies of a game, for the server to give again, and its prompts."""
    prompts: list[Prompt] = []
    row = play(agent, SEED, folder, prompts.append, max_decisions=MANY)
    return [line["text"] for line in journal_lines(row.journal, "reply")], prompts


def cpu_s(run: Callable[[], object]) -> float:
    """Of the command and all that it started, the game included. The server is in this process, and is left out."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def step_ms(run: Callable[[list[str]], object], replies: list[str]) -> float:
    """The difference of two runs leaves out start-up."""
    return (cpu_s(partial(run, replies)) - cpu_s(partial(run, replies[:FEW]))) * 1000 / (len(replies) - FEW)


def ours(server: ModelServer, folder: Path, replies: list[str]) -> None:
    steps = len(replies)
    server.script(*replies)
    flags = ("--agent", "openai/fake", "--base-url", server.base_url, "--seeds", SEED, "--max-decisions", steps)
    (episode,) = run_json("nethack", *flags, cwd=tempfile.mkdtemp(dir=folder))["episodes"]
    if (episode["decisions"], episode["metrics"]["invalid_replies"]) != (steps, 0):
        raise RuntimeError(f"The game did not go as recorded: {episode}")


def theirs(server: ModelServer, folder: Path, replies: list[str]) -> None:
    steps = len(replies)
    server.script(*(Answer(tool_calls=(("act", {"action": reply}),)) for reply in replies))
    server.requests.clear()
    env = {"FAKE_API_KEY": "none", "FAKE_BASE_URL": server.base_url, "XDG_DATA_HOME": str(folder)}
    flags = ("--model", "openai-api/fake/model", "--display", "none", "--log-dir", folder / "logs")
    settings = ("-T", f"texts={folder / 'texts.json'}", "-T", f"steps={steps}")
    outlive("eval", "inspect_loop.py", *flags, *settings, program=(INSPECT,), env=env, cwd=Path(__file__).parent)
    if len(server.requests) != steps:
        raise RuntimeError(f"Inspect made {len(server.requests)} requests, and not {steps}.")


def start_s(program: str, flag: str) -> float:
    began_s = time.perf_counter()
    outlive(flag, program=(program,))
    return time.perf_counter() - began_s


def figures(folder: Path) -> Iterator[Figure]:
    (moves, prompts), (skills, _) = recorded(Patrol, folder), recorded(Expert, folder)
    (folder / "texts.json").write_text(json.dumps([prompts[0].system, [each.current for each in prompts]]))
    with ModelServer("") as server:
        runs = ((theirs, moves), (ours, moves), (ours, skills))
        rounds = [[step_ms(partial(run, server, folder), replies) for run, replies in runs] for _ in range(ROUNDS)]
    yield Figure("Inspect: CPU time a step, with no game", median(each[0] for each in rounds), "{:.1f} ms")
    for index, name, bound in ((1, "a patrol", 1 / 3), (2, "expert's many-turn skills", None)):
        yield Figure(f"Outlive: CPU time a decision of {name}", median(each[index] for each in rounds), "{:.1f} ms")
        ratio = median(each[index] / each[0] for each in rounds)
        yield Figure("  as a share of Inspect's", ratio, "{:.2f}", at_most=bound)

    starts = [(start_s(INSPECT, "--version"), start_s(OUTLIVE, "--help")) for _ in range(STARTS)]
    yield Figure("inspect --version", median(slow for slow, _ in starts), "{:.3f} s")
    yield Figure("outlive --help", median(quick for _, quick in starts), "{:.3f} s")
    yield Figure("  as a share of Inspect's", median(quick / slow for slow, quick in starts), "{:.3f}", at_most=0.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(report("Beside Inspect", figures(Path(scratch))))
