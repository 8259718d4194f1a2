"""Real programs, set up so that two runs of one draw the same screen."""

import contextlib
import subprocess
import sys

import psutil

SAMPLE = "plain\nwide 漢字かな end\ncombining e\u0301 a\u0308\u0323 한\u0301 \u0e01\u0e34 end\n\ttabbed\n" + "".join(
    f"line {number} {'long 漢 ' * (number % 16)}\n" for number in range(5, 90)
)
# Only columns and meters that stand still.
STILL_HTOP = """htop_version=3.2.2
config_reader_min_version=3
fields=0 48 17 18 2 1
sort_key=0
header_layout=two_50_50
column_meters_0=Hostname
column_meter_modes_0=2
column_meters_1=Blank
column_meter_modes_1=2
"""


def bare(home):
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color"}


def python(source):
    return [sys.executable, "-ISc", f"import os, signal, sys, time\n{source}"]


@contextlib.contextmanager
def sleepers(*names):
    """Processes for htop to list, under these names and in this order. Gives the flags that list them alone."""
    processes = [subprocess.Popen([name, "600"], executable="sleep") for name in names]
    try:
        while any(psutil.Process(process.pid).status() != psutil.STATUS_SLEEPING for process in processes):
            pass
        yield ["--sort-key", "PID", "--pid", ",".join(str(process.pid) for process in processes)]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def running(word):
    """The processes that have this in their command line."""
    return [each for each in psutil.process_iter(["cmdline"]) if word in " ".join(each.info["cmdline"] or ())]
