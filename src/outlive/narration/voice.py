"""Speech, through espeak-ng."""

import contextlib
import io
import shutil
import subprocess
import wave
from collections import deque
from pathlib import Path

from outlive.core.errors import InputError

_ESPEAK = ("espeak-ng", "-b", "1", "--stdin")
# A program prints faster than a voice speaks, so the oldest of what is unsaid is dropped.
_BACKLOG = 60


def require() -> None:
    if not shutil.which(_ESPEAK[0]):
        raise InputError("Speech needs espeak-ng. On Debian or Ubuntu, run: sudo apt-get install espeak-ng")


class Recording:
    """A WAV file, which is whole after every line."""

    def __init__(self, path: Path) -> None:
        try:
            self._file = path.open("xb")
        except OSError as error:
            cause = "it exists already" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"--audio: cannot write {path}: {cause}.") from None
        self._wave = wave.open(self._file, "wb")  # noqa: SIM115
        with _synthesised(".") as sample:
            self._wave.setparams(sample.getparams()._replace(nframes=0))

    def say(self, text: str) -> None:
        with _synthesised(text) as speech:
            self._wave.writeframes(speech.readframes(speech.getnframes()))
        self._file.flush()

    def close(self) -> None:
        with self._file:
            self._wave.close()


class Loudspeaker:
    """Never keeps its caller waiting, who calls `go_on` now and then."""

    def __init__(self) -> None:
        self._unsaid: deque[str] = deque(maxlen=_BACKLOG)
        self._speaking: subprocess.Popen[bytes] | None = None

    def say(self, text: str) -> None:
        self._unsaid.append(text)

    def go_on(self) -> bool:
        """Whether it is speaking."""
        if self._speaking and self._speaking.poll() is None:
            return True
        if not self._unsaid:
            return False
        self._speaking = subprocess.Popen(_ESPEAK, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        assert self._speaking.stdin
        with contextlib.suppress(BrokenPipeError), self._speaking.stdin as pipe:
            pipe.write(_spelt(self._unsaid.popleft()))
        return True

    def hush(self) -> None:
        self._unsaid.clear()
        if self._speaking:
            self._speaking.kill()
            self._speaking.wait()


def _synthesised(text: str) -> wave.Wave_read:
    done = subprocess.run([*_ESPEAK, "--stdout"], input=_spelt(text), capture_output=True, check=False)
    if not done.stdout:
        raise InputError(f"espeak-ng gave no sound: {done.stderr.decode(errors='replace').strip()}")
    return wave.Wave_read(io.BytesIO(done.stdout))


def _spelt(text: str) -> bytes:
    """espeak-ng takes what stands in double brackets for phonemes."""
    return f"{text.replace('[', '[ ')}\n".encode(errors="replace")
