"""The shim holds output back until the game waits for a key. A panic must not lose it, nor a fork double it."""

import subprocess

import pytest

from outlive.worlds.nethack.shim import build_shim, compilers

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    fputs("last words", stdout);
    fflush(stdout);
    %s
    return 0;
}
"""


@pytest.mark.parametrize(
    ("ending", "printed"),
    [("_exit(0);", ""), ("abort();", "last words"), ("if (fork()) wait(NULL);", "last words")],
    ids=["held", "abort", "fork"],
)
def test_held_output_is_printed_once_by_a_panic_or_a_fork(tmp_path, ending, printed):
    (source := tmp_path / "program.c").write_text(PROGRAM % ending)
    subprocess.run([*next(compilers()), "-o", tmp_path / "program", source], check=True)
    env = {"LD_PRELOAD": str(build_shim(tmp_path))}
    assert subprocess.run([tmp_path / "program"], env=env, capture_output=True, text=True).stdout == printed
