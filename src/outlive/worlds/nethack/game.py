"""One NetHack process, in a private folder."""

import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path

from outlive.terminal.bridge import Bridge, Program
from outlive.worlds.nethack.install import Install
from outlive.worlds.nethack.shim import MARKER

# Naming an option twice brings up an error prompt.
_OPTIONS = (
    "windowtype:tty,color,time,showexp,!autopickup,number_pad:0,!sparkle,runmode:teleport",
    "!timed_delay,!null,hilite_pet,hilite_pile,!legacy,!news,!mail,!bones,!tombstone,!checkpoint",
    "menustyle:full,msg_window:full,!cmdassist,!toptenwin,disclose:-i -a -v -g -c -o",
    # Say why a step failed, and ask which armour to take off even when only one piece is worn.
    "mention_walls,paranoid_confirmation:pray Remove",
)
# A ghost is otherwise a blank, and on the Rogue level stairs look like food and doorways like spellbooks.
_SYMBOLS = (
    "SYMBOLS=S_ghost:X\n"
    "ROGUESYMBOLS=S_ghost:X\n"
    "ROGUESYMBOLS=S_upstair:<,S_dnstair:>,S_ndoor:.,S_vodoor:.,S_hodoor:.,S_food:%,S_armor:[,S_coin:$,S_amulet:\\034\n"
)
# With no WIZARDS, EXPLORERS or SHELLERS, the game itself refuses debug mode, explore mode and the shell.
_SYSCONF = "MAXPLAYERS=10\nPANICTRACE_GDB=0\nPANICTRACE_LIBC=0\n"


class Game:
    """A shared folder would refuse the eleventh game, and mix the logs of all."""

    def __init__(self, install: Install, role: str, seed: int, cast: Path | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="outlive-nethack-", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        try:
            _furnish(self._folder, install, role)
            self.terminal = Bridge(program(self._folder, install, seed), cast)
        except BaseException:
            self._scratch.cleanup()
            raise

    def log_line(self) -> str:
        """The game's own record of how it ended; empty until then."""
        return (self._folder / "xlogfile").read_text(errors="replace")

    def close(self) -> None:
        self.terminal.close()
        self._scratch.cleanup()


def parse_log(line: str) -> Mapping[str, str]:
    return dict(field.split("=", 1) for field in line.rstrip("\n").split("\t") if "=" in field)


def _furnish(folder: Path, install: Install, role: str) -> None:
    for name in ("nhdat", "symbols"):
        (folder / name).symlink_to(install.data / name)
    for name in ("perm", "record", "logfile", "xlogfile"):
        (folder / name).touch()
    (folder / "save").mkdir()
    (folder / "sysconf").write_text(_SYSCONF)
    if role == "valkyrie":
        character = "role:valkyrie,race:dwarf,gender:female,align:lawful"
    else:
        character = f"role:{role},race:random,gender:random,align:random"
    (folder / "options").write_text("".join(f"OPTIONS={line}\n" for line in (*_OPTIONS, character)) + _SYMBOLS)


def program(folder: Path, install: Install, seed: int) -> Program:
    """The environment is built from nothing, so that no key or personal setting reaches the game."""
    libraries = list(install.libraries)
    env = {"TERM": "xterm", "TZ": "UTC", "HOME": ".", "MAIL": "none", "NETHACKOPTIONS": "@options"}
    if install.shim:
        # By name and folder, because LD_PRELOAD cannot hold a path with a space.
        env["LD_PRELOAD"] = install.shim.name
        libraries.append(install.shim.parent)
        # Hashed, so that neighbouring and very large seeds all give unrelated games.
        env["OUTLIVE_SEED"] = str(int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8]))
    if libraries:
        env["LD_LIBRARY_PATH"] = ":".join(map(str, libraries))
    command = [str(install.binary), "-d", str(folder), "-u", "Agent"]
    return Program(command, env, marker=MARKER if install.shim else None)
