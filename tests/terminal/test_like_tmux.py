"""Each program runs twice, here and in tmux, and gets the same keys. Every cell and the cursor must agree."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import unicodedata

import pytest
from wcwidth import wcwidth

from outlive import Terminal
from support.programs import SAMPLE, STILL_HTOP, bare, sleepers

FLAGS = {1: "bold", 2: "faint", 3: "italic", 4: "underline", 5: "blink", 7: "inverse", 9: "strikethrough"}


class Tmux:
    def __init__(self, command, folder):
        self._home = tempfile.mkdtemp()
        self._base = ["tmux", "-u", "-S", f"{self._home}/socket", "-f", "/dev/null"]
        variables = [f"{name}={value}" for name, value in bare(folder).items()]
        program = shlex.join(["env", "-i", *variables, *map(str, command)])
        start = ["new-session", "-d", "-x", "80", "-y", "24", "-c", str(folder), program]
        self("start-server", ";", "set", "-g", "status", "off", ";", *start)

    def __call__(self, *words):
        env = bare(self._home)
        return subprocess.run([*self._base, *words], env=env, capture_output=True, check=True).stdout.decode()

    def close(self):
        self("kill-server")
        shutil.rmtree(self._home)

    def screen(self):
        x, y, width = map(int, self("display", "-p", "#{cursor_x} #{cursor_y} #{pane_width}").split())
        rows, pen = [], {}
        for line in self("capture-pane", "-p", "-e", "-N").removesuffix("\n").split("\n"):
            row = []
            for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
                if not character:
                    pen = restyled(pen, [int(code or 0) for code in codes.split(";")])
                elif unicodedata.category(character) == "Mn":
                    index = -1 if row[-1][0] else -2
                    row[index] = (row[index][0] + character, row[index][1])
                else:
                    row += [(character, pen), ("", pen)][: wcwidth(character)]
            rows.append([seen(*cell) for cell in row] + [None] * (width - len(row)))
        return rows, (min(x, width - 1), y)


def restyled(pen, codes):
    pen = dict(pen)
    while codes:
        code = codes.pop(0)
        layer = "bg" if code // 10 in (4, 10) else "fg"
        if code == 0:
            pen = {}
        elif code in FLAGS:
            pen[FLAGS[code]] = True
        elif code in (38, 48):
            pen[layer] = codes.pop(0) if codes.pop(0) == 5 else "#" + bytes(codes.pop(0) for _ in "rgb").hex()
        elif code in (39, 49):
            pen.pop(layer, None)
        else:
            pen[layer] = code % 10 + 8 * (code >= 90)
    return pen


def seen(text, pen):
    """What the eye can tell: a space has no foreground, unless it is inverse or underlined."""
    if text == " " and not (pen.get("inverse") or pen.get("underline")):
        pen = {"bg": pen.get("bg")}
    return text, frozenset((name, value) for name, value in pen.items() if value is not None and value is not False)


def differences(snapshot, rows, cursor):
    found = [] if snapshot.cursor == cursor else [("cursor", snapshot.cursor, cursor)]
    if len(rows) != len(snapshot.lines):
        return [("rows", len(snapshot.lines), len(rows))]
    for y, row in enumerate(rows):
        for x, theirs in enumerate(row):
            pen = snapshot.cell(x, y)._asdict()
            ours = seen(pen.pop("text"), pen)
            # tmux leaves out the cells at a row's end that were erased, whatever their colour.
            if ours != theirs and (theirs or ours[0] != " "):
                found.append((x, y, ours, theirs))
    return found


@pytest.fixture
def both(tmp_path):
    """Plays the steps in both, and gives our screens. A step is text, a list of keys, or a size."""

    def both(command, *steps):
        for side in ("ours", "tmux"):
            (tmp_path / side).mkdir()
            (tmp_path / side / "sample.txt").write_text(SAMPLE)
            (tmp_path / side / "code.py").write_text('def f(x):\n    return "漢e\u0301" + str(1)  # note\n')
            (tmp_path / side / "coloured.txt").write_text(
                "\x1b[31mred\x1b[1;44m 漢e\u0301 \x1b[0;38;5;208m208\x1b[38;2;1;2;3m rgb\x1b[0;4;93m under\x1b[m\n" * 40
            )
            (tmp_path / side / ".config/htop").mkdir(parents=True)
            (tmp_path / side / ".config/htop/htoprc").write_text(STILL_HTOP)
        tmux, screens = Tmux(command, tmp_path / "tmux"), []
        try:
            with Terminal(command, env=bare(tmp_path / "ours"), cwd=tmp_path / "ours") as terminal:
                for step in (None, *steps):
                    if isinstance(step, str):
                        terminal.send(step)
                        tmux("send-keys", "-l", step.replace("\n", "\r"))
                    elif isinstance(step, list):
                        terminal.press(*step)
                        tmux("send-keys", *step)
                    elif step:
                        terminal.resize(*step)
                        tmux("resize-window", "-x", str(step[0]), "-y", str(step[1]))
                    # Ours is taken once, with no second chance. tmux cannot say when it is ready, so it gets many.
                    screens.append(terminal.wait(timeout_s=60))
                    deadline = time.monotonic() + 20
                    while (unlike := differences(screens[-1], *tmux.screen())) and time.monotonic() < deadline:
                        time.sleep(0.02)
                    assert not unlike[:5], f"After {step!r}:\n{screens[-1]}\ntmux:\n{tmux('capture-pane', '-p')}"
        finally:
            tmux.close()
        return screens

    return both


SHELL = ["env", "PS1=$ ", "bash", "--norc"]


def test_htop(both):
    with sleepers("first", "漢字", "third") as flags:
        screens = both(["htop", *flags], ["Down"], (100, 30), ["Down"], ["F9"], ["Down"], ["Escape"], (60, 15))
    assert [screen.selected.split()[-2] for screen in screens[:4]] == ["first", "漢字", "漢字", "third"]
    assert [screen.selected for screen in screens[4:6]] == ["15 SIGTERM", "16 SIGSTKFLT"]
    assert screens[6].selected == screens[3].selected
    assert screens[0].cell(0, next(y for y, line in enumerate(screens[0].lines) if "first" in line)).bg == 6


def test_vim(both):
    vim = "vim -u NONE -i NONE -N -n --cmd 'syntax on | set hls nu bg=dark ls=2' sample.txt\n"
    steps = ["echo before\n", vim, "jjA o\u0302漢", ["Escape"], "/long\n", ["NPage"], (100, 30), ":vs code.py\n"]
    screens = both(SHELL, *steps, (70, 20), "Vj", ["Escape"], (80, 24), ":qa!\n")
    assert "before" not in screens[2].text and "before" in screens[-1].text, "The alternate screen."
    assert screens[4].lines[2].endswith("end o\u0302漢")
    assert screens[8].cell(4, 0).fg is not None, "Syntax colours."


def test_less(both):
    steps = ["echo before\n", "less -R sample.txt coloured.txt\n", " ", "/long\n", (60, 20), "g", ":n\n", (80, 24), "q"]
    screens = both(SHELL, *steps)
    assert screens[2].lines[2] == SAMPLE.split("\n")[2]
    assert (screens[7].cell(6, 0).text, screens[7].cell(6, 0).bg) == ("e\u0301", 4)
    assert "before" in screens[-1].text and "red" not in screens[-1].text.replace("coloured", "")


def test_nano(both):
    steps = [["Down", "Down", "End"], " 漢o\u0302", ["NPage"], (100, 30), ["C-w"], "wide\n", (50, 12), ["C-x"]]
    screens = both(["nano", "sample.txt"], *steps)
    assert screens[0].cell(0, 0).inverse
    assert screens[2].lines[3].endswith("end 漢o\u0302")
    assert "Save modified buffer?" in screens[-1].text


def test_a_python_prompt(both):
    colours = r'print("\x1b[1;32m漢e\u0301\x1b[0;7m" + "x" * 100 + "\x1b[m")' + "\n"
    steps = ["1 + 1\n", colours, ["Up"], ["C-a"], ["C-k"], "for n in range(30): n\n", "\n", (100, 20), "'漢字'\n"]
    screens = both([sys.executable, "-Iq"], *steps, "1 / 0\n")
    assert screens[1].lines[:3] == (">>> 1 + 1", "2", ">>>")
    assert "ZeroDivisionError" in screens[-1].text


def test_the_comparison_can_fail(tmp_path):
    tmux = Tmux(["sh", "-c", r"printf '\033[31mx'; read _"], tmp_path)
    try:
        with Terminal(["sh", "-c", r"printf '\033[32mx'; read _"]) as terminal:
            while "x" not in tmux("capture-pane", "-p"):
                time.sleep(0.01)
            assert [each[:2] for each in differences(terminal.wait(), *tmux.screen())] == [(0, 0)]
    finally:
        tmux.close()
