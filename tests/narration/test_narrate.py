import json
import subprocess
import wave

import numpy as np
import pytest

import outlive as api
from support.command import OUTLIVE, environment, outlive, refusal, without
from support.model_server import Error, ModelServer
from support.programs import python, sleepers


@pytest.fixture
def narrate(tmp_path):
    (tmp_path / "text").write_text("".join(f"line {number} costs {number}.50\n" for number in range(1, 200)))

    def narrate(command, *instructions, flags=(), env=None, **options):
        typed, env = "".join(f"{each}\n" for each in instructions), {"HOME": str(tmp_path), **(env or {})}
        return outlive(
            "narrate", *flags, "--", *command, input=typed, cwd=tmp_path, env=env, **options
        ).stdout.splitlines()

    return narrate


def recorded(folder, words, voice="en-us"):
    subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", folder / f"{words}.wav", words], check=True)
    return f"{words}.wav"


KEY_ECHO = python("import tty; tty.setraw(0)\nwhile True: print(repr(os.read(0, 99)), end='\\r\\n')")


def test_it_follows_the_selection_in_htop(narrate):
    with sleepers("alpha", "beta", "gamma") as only:
        lines = narrate(
            ["htop", "--delay", "1", *only], "down", "next", "up two rows", "press F9", "down", "escape", "quit"
        )
    selected = [line.removeprefix("Selected: ") for line in lines if line.startswith("Selected: ")]
    assert [row.split()[-2] for row in selected[:4]] == ["alpha", "beta", "gamma", "alpha"]
    assert selected[4:6] == ["15 SIGTERM", "16 SIGSTKFLT"]
    assert len(selected) == 7
    assert any(line.startswith("Pane 2") and "is headed: PID" in line for line in lines)
    assert lines[-2:] == ["The full screen has closed.", "htop has ended, with status 0."]


def test_a_program_that_only_updates_its_meters_is_not_talked_over(tmp_path):
    with sleepers("alpha") as only:
        command = [OUTLIVE, "narrate", "--", "htop", "--delay", "1", *only]
        with api.Terminal(command, env=environment(HOME=str(tmp_path)), columns=200) as terminal:
            before = terminal.wait("Selected", timeout_s=120).text
            with pytest.raises(TimeoutError):
                terminal.wait("never", timeout_s=2)
            assert terminal.snapshot().text == before


def test_it_follows_the_cursor_in_nano(narrate, tmp_path):
    lines = narrate(["nano", "text"], "down", "right 2", "type X", "where am I", "save", "quit")
    assert [line for line in lines if line.startswith(("Row", "Column"))][:5] == [
        "Row 2, column 1: line 1 costs 1.50",
        "Row 3, column 1: line 2 costs 2.50",
        "Column 3: n",
        "Row 3, column 4: liXne 2 costs 2.50",
        "Row 3, column 4: liXne 2 costs 2.50",
    ]
    assert "liXne 2" in (tmp_path / "text").read_text()
    assert lines[-1] == "nano has ended, with status 0."


def test_it_tells_the_panes_of_a_split_editor(narrate):
    lines = narrate(
        ["vim", "--clean", "text"], "run :vnew", "type ihello", "escape", "press C-w l", "down", "read pane 1"
    )
    assert "Pane 2, rows 1 to 22, columns 42 to 80, begins: line 1 costs 1.50" in lines
    assert "In pane 2." in lines
    assert "Row 2, column 42: line 2 costs 2.50" in lines
    assert lines[-1] == "hello"


def test_scroll_down_reads_what_came_into_view_and_quit_fits_the_program_in_front(narrate):
    lines = narrate(["sh", "-c", "less text; echo after"], "Scroll down, please.", "quit")
    assert [line for line in lines if line.startswith("line")] == [f"line {n} costs {n}.50" for n in range(24, 47)]
    assert lines[-2:] == ["after", "sh has ended, with status 0."]


@pytest.mark.parametrize(
    ("instruction", "sent"),
    [
        ("scroll down", "\x1b[6~"),
        ("PAGE UP", "\x1b[5~"),
        ("press control x", "\x18"),
        ("type Ab  c", "Ab  c"),
        ("", "\r"),
    ],
)
def test_instructions_become_keys(narrate, instruction, sent):
    assert narrate(KEY_ECHO, instruction) == [" ".join(repr(sent.encode()).split())]


def test_what_is_not_understood_presses_nothing(narrate):
    mistakes = ("make me a sandwich", "press Entre", "continue", "scrol dwn", "no", "continue", "scrol dwn", "yes")
    lines = narrate(KEY_ECHO, *mistakes, "read row 99")
    assert [line[:24] for line in lines if line != "Going on."] == [
        "I do not know how to do ",
        "Unknown key 'Entre'. Did",
        "Did you mean: scroll dow",
        "Nothing was pressed.",
        "Did you mean: scroll dow",
        r"b'\x1b[6~'",
        "There are rows 1 to 24.",
    ]


def test_new_output_is_plain_and_bounded(narrate):
    lines = narrate(["sh", "-c", r"printf '\033[31mred\033[m \377\n'; sleep 0.5; seq 100000; exit 3"])
    assert lines[0] == "red \ufffd"
    assert lines[-2:] == ["100000", "sh has ended, with status 3."]
    assert len(lines) < 20_000


def test_a_model_proposes_keys_and_nothing_is_pressed_without_a_yes(narrate):
    reply = json.dumps({"action": "keys", "params": {"text": "/line 150 ", "keys": ["Enter"]}})
    with ModelServer(reply, f"```json\n{reply}\n```", "I cannot say.", Error(401)) as server:
        flags = ("--model", "openai/fake", "--base-url", server.base_url)
        wishes = ("show 150", "no", "read row 1", "continue", "show 150", "yes", "sing", "continue", "dance")
        after = ("continue", "delete", "open sesame")
        lines = narrate(["less", "text"], *wishes, *after, flags=flags)
    question = 'Shall I type "/line 150", then press Enter? Say yes or no.'
    assert lines[lines.index(question) :][:3] == [question, "Nothing was pressed.", "line 1 costs 1.50"]
    assert lines.count(question) == 2
    assert "line 150 costs 150.50" in lines
    assert [line[:22] for line in lines if line != "Going on."][-4:] == [
        "The model named no key",
        "The model did not answ",
        "I have no way to delet",
        "Skipped, because an ea",
    ]
    assert len(server.requests) == 4
    assert "line 23 costs" in server.requests[0].user


def test_a_password_is_not_shown_spoken_or_sent_to_a_model(tmp_path):
    with ModelServer("") as server:
        asks = ["bash", "-c", "read -sp 'Secret: ' word; echo length ${#word}; read"]
        command = [OUTLIVE, "narrate", "--model", "openai/fake", "--base-url", server.base_url, "--", *asks]
        with api.Terminal(command, env=environment(), columns=120) as terminal:
            terminal.wait("Hidden input", timeout_s=120)
            terminal.send("open sesame\n")
            assert "sesame" not in terminal.wait("length 11", timeout_s=120).text
            terminal.press("C-c")
            with pytest.raises(EOFError):
                terminal.wait("Traceback", timeout_s=120)
            assert terminal.exit_status == 130
    assert not server.requests


def test_it_writes_real_speech_and_overwrites_nothing(narrate, tmp_path):
    for name, words in (("short.wav", "hello"), ("long.wav", "hello " * 20)):
        narrate(["echo", words], flags=("--audio", name))
    with wave.open(str(tmp_path / "short.wav")) as short, wave.open(str(tmp_path / "long.wav")) as long:
        assert 1 < short.getnframes() / short.getframerate() < long.getnframes() / long.getframerate() - 3
        assert np.frombuffer(short.readframes(10**6), np.int16).std() > 500
    assert "exists already" in refusal("narrate", "--audio", tmp_path / "short.wav", "--", "touch", tmp_path / "ran")
    assert not (tmp_path / "ran").exists()


def test_speak_gives_each_line_to_espeak(narrate, tmp_path):
    """There is no loudspeaker here, so the real espeak-ng is told to write what it would play."""
    (tmp_path / "espeak-ng").write_text(
        f'#!/bin/sh\ntee -a {tmp_path}/said | /usr/bin/espeak-ng -w {tmp_path}/out.wav "$@"'
    )
    (tmp_path / "espeak-ng").chmod(0o755)
    lines = narrate(["echo", "hello"], flags=["--speak"], env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert (tmp_path / "said").read_text().splitlines() == lines
    assert (tmp_path / "out.wav").stat().st_size > 10_000


def test_what_is_missing_is_named(narrate, tmp_path):
    assert "Cannot run no-such-program" in refusal("narrate", "--", "no-such-program")
    assert "apt-get install espeak-ng" in refusal("narrate", "--speak", "--", "ls", env={"PATH": str(tmp_path)})
    (tmp_path / "junk.wav").write_text("junk")
    with wave.open(str(tmp_path / "hush.wav"), "wb") as hush:
        hush.setparams((2, 2, 8000, 0, "NONE", ""))
        hush.writeframes(bytes(16_000))
    recordings = ("listen gone.wav", "junk.wav", "hush.wav", recorded(tmp_path, "up"))
    lines = narrate(KEY_ECHO, *recordings, program=without("transformers"))
    causes = ("No such file", "Cannot read junk.wav", "is silent", "needs the torch extra. Run: ")
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 4


@pytest.mark.models
@pytest.mark.parametrize("flags", [(), ("--whisper", "openai/whisper-tiny")], ids=["default", "tiny"])
def test_a_recorded_instruction_becomes_keys(tmp_path, flags):
    spoken = f"listen {recorded(tmp_path, 'scroll down')}\n{recorded(tmp_path, 'scroll up', 'en-gb')}\n"
    lines = outlive("narrate", *flags, "--", *KEY_ECHO, input=spoken, cwd=tmp_path).stdout.splitlines()
    assert lines[1::2] == [r"b'\x1b[6~'", r"b'\x1b[5~'"], lines


@pytest.mark.models
def test_whisper_understands_the_speech_that_is_written(narrate, tmp_path):
    from outlive.narration.speech_to_text import Transcriber

    narrate(["echo", "The server is running."], flags=("--audio", "told.wav"))
    assert "server is running" in Transcriber("openai/whisper-base").transcribe(tmp_path / "told.wav").lower()
