"""The real server and bot, and other players on that server."""

import contextlib
import json
import subprocess
from pathlib import Path

import psutil

from outlive.worlds.minecraft.install import install
from support.scripting import scripter

FLAT = {"mobs": [], "zombies": 0, "hunger_s": None}


def minecraft(guards="precheck", seed=1, **settings):
    """With no task, mobs or hunger, unless those are asked for. The bot starts at (0, 64, 0) on level ground."""
    return scripter(guards, "minecraft:open", seed, {**FLAT, **settings})


def block(name, at, to=None):
    return {"name": name, "at": at, "to": to}


def failure(script, code):
    """The outcome that the script failed on."""
    assert script.error(code)["kind"] == "ActionError"
    return script.lines("outcome")[-1]


def nodes(role="", parent=None):
    """The living servers and bots that a process has started."""
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] if any(part.endswith(f"{role}/main.ts") for part in child.cmdline()) else []
    return found


def listening():
    """The address of the one server."""
    (server,) = nodes("server")
    (address,) = [each.laddr for each in server.net_connections() if each.status == psutil.CONN_LISTEN]
    return address


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Guest:
    def __init__(self, process):
        self.process = process

    def begin(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)

    def run(self, code):
        self.begin(code)
        return json.loads(self.process.stdout.readline())


@contextlib.contextmanager
def guest(name="Alex"):
    """A plain Mineflayer bot, which runs the test's own code and so can send any packet."""
    node = install(print)
    command = [node.node, Path(__file__).with_name("guest.cjs"), str(listening().port), name]
    modules = {"NODE_PATH": str(node.programs.parent / "node_modules")}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=modules) as process:
        try:
            assert Guest(process).run("return bot.username") == name
            yield Guest(process)
        finally:
            process.kill()
