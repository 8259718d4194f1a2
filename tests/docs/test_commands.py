"""The shell commands of each page, typed into bash in their order. Only the models are fakes."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.command import OUTLIVE, environment, run_json, until
from support.model_server import ModelServer

ROOT = Path(__file__).parents[2]
QUICK = {"narration.md"}
CI_RUNS = ("make ", ". .venv/", ".venv/bin/pytest")
# These take from many minutes to hours, so they get Ctrl-C once they have written this.
LONG = {"outlive train ": "mine/**/*.jsonl", "--agent hf/": "runs/*/hf-*.jsonl"}


def commands_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if line and not line.startswith(CI_RUNS)]


PAGES = [
    pytest.param(page, id=page.name, marks=() if page.name in QUICK else pytest.mark.soak)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if commands_of(page)
]


def model(request):
    """It soon dies or stalls. In a town it mends a script when told to, so that there is a fix to list."""
    if "bot.rest" in request.system:
        return f"```js\nawait bot.{'rest' if 'snooze' in request.user else 'snooze'}({{hours: 24}})\n```"
    return '{"action": "rest", "params": {"hours": 24}}' if "granary" in request.system else "I do not know."


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Reader:
    """Someone who follows a page, and fills in `ID` and `JOURNAL`."""

    def __init__(self, folder, url, stack):
        self.folder, self.stack, self.id = folder, stack, ""
        keys = {"ANTHROPIC_API_KEY": "none", "ANTHROPIC_BASE_URL": url.removesuffix("/v1")}
        path = f"{Path(OUTLIVE).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = environment(PATH=path, OLLAMA_HOST=url.removesuffix("/v1"), **keys)

    def start(self, line, **streams):
        folder = ROOT if line.startswith("pip ") else self.folder
        process = subprocess.Popen(
            ["bash", "-ec", line], cwd=folder, env=self.env, text=True, start_new_session=True, **streams
        )
        self.stack.callback(self.end, self.stack.enter_context(process))
        return process

    def end(self, process):
        if process.poll() is None:  # after it is reaped, its id may be another's
            os.killpg(process.pid, signal.SIGKILL)

    def type(self, line):
        if line.endswith("&"):
            self.start(line.removesuffix("&"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            return until(lambda: is_listening(8786))
        if "JOURNAL" in line:
            (episode,) = run_json("nethack", "--seeds", 2, "--max-decisions", 150, cwd=self.folder)["episodes"]
            line = line.replace("JOURNAL", episode["journal"])
        line, status = re.sub(r"\bID\b", self.id, line).replace("pip install", "pip install --dry-run", 1), 0
        process = self.start(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for words, pattern in LONG.items():
            if words in line:
                until(lambda pattern=pattern: process.poll() is not None or self.has_replies(pattern), 900)
                os.killpg(process.pid, signal.SIGINT)
                status = 130
        output = process.communicate(timeout=1800)[0]
        assert process.returncode == status and "Traceback" not in output, f"{line}\n{output[-3000:]}"
        if line.startswith("outlive train"):  # in place of what it would have made
            shutil.copytree(ROOT / "src/outlive/spatial/shipped", self.folder / "mine", dirs_exist_ok=True)
        if found := re.search(r"outlive play act ([0-9a-f]{6})", output) or re.search(r"(?m)^([0-9a-f]{6,})\b", output):
            self.id = found[1]
        if line.startswith("outlive play start"):
            self.stack.callback(subprocess.run, [OUTLIVE, "play", "stop", self.id], capture_output=True)
        return None

    def has_replies(self, pattern):
        return any('"type":"reply"' in path.read_text() for path in self.folder.glob(pattern))


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_run_as_written(page, tmp_path):
    text = page.read_text("utf-8")
    for name, content in re.findall(r"^```yaml\n# (\S+\.yaml)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(content)
    port = 8080 if "127.0.0.1:8080" in text else 0
    with ModelServer(model, record=False, port=port) as server, contextlib.ExitStack() as stack:
        reader = Reader(tmp_path, server.base_url, stack)
        for line in commands_of(page):
            reader.type(line)
