import contextlib
import math
import re
import subprocess

import psutil
import pytest

import outlive as api
from outlive.narration.narrator import Narrator
from outlive.narration.speech_to_text import Transcriber
from support.command import OUTLIVE, environment, outlive
from support.programs import bare, python, sleepers

TEXT = "one two three\nfour a.c five\nsix abc seven\neight A.C nine\n"
NANO, VIM = ["nano", "--ignorercfiles", "text"], ["vim", "--clean", "-n", "text"]
SKIPPED = "Skipped, because an earlier instruction was not carried out."
KEY_ECHO = python(
    "import tty; tty.setraw(0); print('ready', end='\\r\\n')\nwhile True: print(repr(os.read(0, 99)), end='\\r\\n')"
)


class WrittenSpeech(Transcriber):
    """Hears the words that a file spells out, for tests of what is done with them once they are heard."""

    def transcribe(self, recording, likely=()):
        return recording.read_text()


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text"
    path.write_text(TEXT)
    return path


@pytest.fixture
def start(text, monkeypatch):
    """Starts a program. Gives a function that obeys instructions, and returns what was said about the last one."""
    monkeypatch.chdir(text.parent)
    bare_env = ["env", "-i", *(f"{name}={value}" for name, value in bare(text.parent).items())]
    with contextlib.ExitStack() as stack:

        def start(command, lines_ahead=0):
            said = []
            narrator = Narrator([*bare_env, *command], said.append, WrittenSpeech("none"), lambda: lines_ahead)
            stack.callback(narrator.close)

            def wait():
                assert narrator.bridge.settle(120)
                narrator.report_changes()

            def tell(*instructions):
                for instruction in instructions:
                    said.clear()
                    narrator.obey(instruction)
                    wait()
                return said.copy()

            wait()
            return tell

        yield start


@pytest.mark.parametrize("editor", [NANO, VIM], ids=["nano", "vim"])
def test_an_editor_deletes_what_was_asked_and_undoes_it(start, text, editor):
    tell = start(editor)
    for instruction, first_lines in (
        ("delete", "one to three\nfour"),
        ("delete the word", "one  three\nfour"),
        ("delete a line", "four"),
        ("delete 2 lines", "six"),
    ):
        tell("top", "home", "right 5", instruction, "save")
        assert text.read_text().startswith(first_lines), instruction
        tell("undo", "save")
        assert text.read_text() == TEXT
    tell("redo", "delete 9 lines", "undo 2", "down", "delete 9 lines", "save")
    assert text.read_text() == "one two three\n"


def test_a_deletion_that_could_mean_something_else_is_refused(start, text):
    tell = start(NANO)
    for instruction in ("delete line 3", "delete *", "delete a", "delete 3", "delete two words", "delete everything"):
        assert tell(instruction)[0].startswith("Nothing was deleted."), instruction
    tell("save")
    assert text.read_text() == TEXT


@pytest.mark.parametrize(("words", "line"), [("Delete line.", "four a.c five"), ("Search for seven.", "six abc seven")])
def test_spoken_text_or_a_spoken_deletion_waits_for_a_yes(start, text, words, line):
    text.with_name("said.wav").write_text(words)
    tell = start(NANO)
    assert tell("said.wav")[-1].endswith("Say yes or no.")
    assert tell("no", "read line") == ["one two three"]
    assert tell("said.wav", "yes", "read line") == [line]


def test_nano_spares_marked_lines_and_its_own_questions(start, text):
    tell = start(NANO)
    tell("press alt a", "down 2", "delete line", "press control o")
    assert "asking a question" in tell("search six")[0]
    tell("enter", "yes")
    assert text.read_text() == TEXT.replace("six abc seven\n", "")
    assert tell("keys")[0].startswith("control G Help, control O Write Out, ")


@pytest.mark.parametrize("mode", ["type d", "type 3", "type r", "type f", "type v", "run :ls"])
def test_vim_deletes_one_line_whatever_was_begun(start, text, mode):
    start(VIM)("down", mode, "delete line", "save")
    assert text.read_text() == TEXT.replace("four a.c five\n", "")


@pytest.mark.parametrize("setting", ["showmode", "noshowmode"])
def test_vim_stays_in_insert_mode(start, text, setting):
    tell = start([*VIM, "-c", f"set {setting}"])
    tell("type A!?", "delete", "type dd", "search abc", "type dd", "save")
    assert text.read_text() == TEXT.replace("three", "three!dd").replace("abc", "ddabc")


def test_a_message_does_not_hide_insert_mode(start, text):
    start(VIM)("type ihello", "undo", "undo", "type dd", "save")
    assert text.read_text() == f"dd{TEXT}"


def test_vim_deletes_neither_a_fold_nor_an_answer(start, text):
    tell = start(VIM)
    assert "closed fold" in tell("type zfj", "delete line")[0]
    assert "asking a question" in tell("escape", "run :%s/e/x/gc", "delete line")[0]
    tell("escape", "save")
    assert text.read_text() == TEXT


@pytest.mark.parametrize("program", [NANO, VIM, ["less", "text"]], ids=["nano", "vim", "less"])
def test_a_search_is_literal_and_says_when_it_fails(start, program):
    tell = start(program)
    assert tell("search for a.c")[-1].endswith(": four a.c five")
    assert tell("next match")[-1].endswith(": eight A.C nine")
    assert tell("search [e/*")[0].startswith("Not found: [e/*.")
    assert tell("read line") == ["eight A.C nine"]


@pytest.mark.parametrize("following", [["abc"], ["type abc", "enter"]])
def test_search_alone_asks_for_its_text(start, text, following):
    assert start(NANO)("search", *following, "save", "read line") == ["six abc seven"]
    assert text.read_text() == TEXT


def test_a_search_is_not_typed_into_another_prompt(start, text):
    tell = start(["less", "text"])
    assert "did not open its search" in tell("type !touch ", "search made")[0]
    assert tell("where am I")[0].endswith(": !touch")


@pytest.mark.parametrize("shell", [["bash", "--norc"], ["dash"]], ids=["bash", "dash"])
def test_a_command_is_edited_at_a_prompt(start, shell):
    tell = start(shell)
    assert "one" in tell("type exit", "delete line", "type echo ones two", "delete word", "delete", "delete", "enter")
    assert tell("search ONE")[-1] == "one"
    assert tell("sort by name") == [f"I have no way to sort in {shell[0]}. Nothing was pressed."]


def test_undo_at_a_prompt(start):
    assert "hello" in start(["bash", "--norc"])("type echo hello", "delete word", "undo", "enter")


def test_a_table_keeps_its_names_when_the_heading_is_gone(start, text):
    text.write_text("NAME      SIZE\n" + "".join(f"file{n:<3} {n * 7:6}\n" for n in range(1, 90)))
    assert start(["less", "text"])("scroll down 2", "read line") == ["NAME file46, SIZE 322"]
    tell = start(["bash", "--norc"])
    assert "NAME file3, SIZE 21" in tell("run cat text")
    assert tell("read row 23") == ["NAME file89, SIZE 623"]


@pytest.fixture
def processes():
    """The ids of three processes, of which the second uses the most memory."""
    large = python("x = b'x' * 2**25; print(flush=True); time.sleep(600)")
    with sleepers("alpha") as (*_, first), subprocess.Popen(large, stdout=subprocess.PIPE) as second:
        try:
            second.stdout.readline()
            with sleepers("gamma") as (*_, third):
                yield [int(first), second.pid, int(third)]
        finally:
            second.kill()


def pid_in(lines):
    return int(re.search(r"PID (\d+), USER ", lines[-1])[1])


def monitor(name, processes):
    return [name, "-p", ",".join(map(str, processes))]


@pytest.mark.parametrize("name", ["htop", "top"])
def test_processes_are_sorted_and_searched(start, processes, name):
    tell = start(monitor(name, processes))
    ends = {pid_in(tell("sort by process id")), pid_in(tell("reverse order", "read line"))}
    assert ends == {min(processes), max(processes)}
    assert pid_in(tell("sort by RES", *(["reverse order"] if name == "top" else []), "read line")) == processes[1]
    assert pid_in(tell("sort by name", "search pyth")) == processes[1]
    assert pid_in(tell("sort by pid", "Sort by memory.")) == processes[1]
    assert "has no column called colour. The columns are: PID, USER, " in tell("sort by colour")[0]
    assert tell("search nowhere")[0].startswith("Not found")
    assert tell("delete") == [f"I have no way to delete in {name}. Nothing was pressed."]


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_htop_has_its_columns_and_keys_apart(start, processes, locale):
    tell = start(["env", f"LC_ALL={locale}", *monitor("htop", processes)])
    assert tell("columns") == ["Columns: PID, USER, PRI, NI, VIRT, RES, SHR, S, CPU%, MEM%, TIME+, Command"]
    assert pid_in(tell("sort by time")) in processes
    assert tell("keys")[0].startswith("F1 Help, F2 Setup, F3 Search, F4 Filter, F5 Tree, F6 SortBy, F7 Nice -, ")


@pytest.mark.parametrize(
    "refused", [["search nowhere"], ["hunt"], ["serch gamma"], ["sort by colour"], ["press F9", "search usr1"]]
)
def test_lines_written_ahead_of_a_refusal_end_no_process(start, processes, refused):
    tell = start(monitor("htop", processes), lines_ahead=math.inf)
    tell(*refused)
    for line in ("type k", "enter", "", "run k", "press F9", "yes", "entre", "yes", "sort by memory"):
        assert tell(line)[0].startswith(SKIPPED), line
    assert [psutil.Process(pid).status() for pid in processes] == [psutil.STATUS_SLEEPING] * 3


def test_a_pipe_sends_no_keys_from_a_refusal_until_continue():
    script = "search cats\ntype k\nundo\nenter\nwhere am I\ncontinue\ntype b\n"
    _, *lines = outlive("narrate", "--", *KEY_ECHO, input=script).stdout.splitlines()
    assert lines[0].startswith("I have no way to search in ")
    assert all(line.startswith(SKIPPED) for line in lines[1:4])
    assert lines[4:] == ["Row 2, column 1: blank", "Going on.", "b'b'"]


def test_at_a_keyboard_what_was_typed_ahead_is_skipped_and_what_follows_is_confirmed():
    command = [OUTLIVE, "narrate", "--", *KEY_ECHO]
    with api.Terminal(command, env=environment(), columns=120) as terminal:
        terminal.wait("^ready", timeout_s=120)
        terminal.send("hunt\ntype a\npress F9\n")
        terminal.wait("Skipped.*\nSkipped", timeout_s=120)
        terminal.send("type b\n")
        terminal.wait('Shall I type "b"', timeout_s=120)
        terminal.send("yes\n")
        assert re.findall("^b'.*", terminal.wait("^b'b'", timeout_s=120).text, re.MULTILINE) == ["b'b'"]
