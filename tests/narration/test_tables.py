import subprocess

import pytest

from outlive.narration.snapshot import read_lines
from support.programs import sleepers

TABLES = {
    "empty cells and names of two words": (
        """
CONTAINER ID   IMAGE      COMMAND            CREATED       STATUS                  PORTS             NAMES
4c01db0b339c   nginx      "nginx -g daemon"  2 hours ago   Up 2 hours              80/tcp, 443/tcp   web
d7886598dbe2   redis:7    "redis-server"     3 days ago    Exited (0) 2 days ago                     cache
""",
        'CONTAINER ID d7886598dbe2, IMAGE redis:7, COMMAND "redis-server", CREATED 3 days ago, '
        "STATUS Exited (0) 2 days ago, NAMES cache",
    ),
    "a long value pushes the rest along": (
        """
USER         PID %CPU %MEM    VSZ   RSS TTY      STAT START   TIME COMMAND
root           1  0.1  0.0  62944 14596 ?        Ss   08:04   0:01 /sbin/init
root           2  0.0  0.0      0     0 ?        S    08:04   0:00 [kthreadd]
ada         6065 17.5  1.2 21051180 317740 pts/0 Rl   08:14   0:55 python -m http.server
""",
        "USER ada, PID 6065, %CPU 17.5, %MEM 1.2, VSZ 21051180, RSS 317740, TTY pts/0, STAT Rl, START 08:14, "
        "TIME 0:55, COMMAND python -m http.server",
    ),
    "numbers that stray from their names": (
        """
 r  b   swpd   free   buff  cache   si   so    bi    bo   in   cs us sy id
 6  0      0 20404960  51856 1267572    0    0  1458  3672  578 1652 42  7 51
""",
        "r 6, b 0, swpd 0, free 20404960, buff 51856, cache 1267572, si 0, so 0, bi 1458, bo 3672, in 578, cs 1652, "
        "us 42, sy 7, id 51",
    ),
    "labels with no heading": (
        """
               total        used        free      shared
Mem:        24681188     2185068    21689280       13596
Swap:           1024           0        1024
""",
        "Swap, total 1024, used 0, free 1024",
    ),
    "underlined": (
        "\nPackage Version Project location\n------- ------- ----------------\nidna    3.7     /src/my idna\n",
        "Package idna, Version 3.7, Project location /src/my idna",
    ),
    "a space that falls under a name's space": (
        "\nNAME   PORTS   CREATED AT\nweb    80      2 days ago\ndb             5 days ago\n",
        "NAME db, CREATED AT 5 days ago",
    ),
    "borders": ("\n id |  name\n----+---------\n  1 | Ada\n 12 | Bo Li\n", "id 12, name Bo Li"),
    "wide characters": ("\nNAME        AGE  CITY\n山田太郎漢       Kyoto\n", "NAME 山田太郎漢, CITY Kyoto"),
}


@pytest.mark.parametrize(("text", "last_row"), TABLES.values(), ids=TABLES)
def test_a_row_is_read_with_its_column_names(text, last_row):
    assert read_lines([*text.splitlines(), "$ ls -l"])[-2:] == [last_row, "$ ls -l"]


SIZES = ["NAME   SIZE  USED%", "web    80    5%", "db           7%"]
STATES = ["NAME   STATE  OWNER", "web    up     ada"]


@pytest.mark.parametrize(
    ("table", "line"),
    [
        (SIZES, "Total is two"),
        (SIZES, "Total is 2"),
        (SIZES, "Total  is two"),
        (SIZES, "Delete them? [y/N]"),
        (SIZES, "error: disk is full"),
        (SIZES[:1], "Total is two"),
        (STATES, "Total is two"),
    ],
)
def test_prose_under_a_table_is_read_as_plain_text(table, line):
    assert read_lines([*table, line]) == [*read_lines(table), " ".join(line.split())]


@pytest.mark.parametrize(
    ("table", "line", "said"),
    [
        (SIZES, "cache  -     ?", "NAME cache, SIZE -, USED% ?"),
        (SIZES, "worker N/A", "NAME worker, SIZE N/A"),
        (SIZES, "cache  none", "NAME cache, SIZE none"),
        (SIZES, "worker 12000 9%", "NAME worker, SIZE 12000, USED% 9%"),
        (SIZES, "frontend 80  9%", "NAME frontend, SIZE 80, USED% 9%"),
        (STATES, "worker paused bo", "NAME worker, STATE paused, OWNER bo"),
    ],
)
def test_an_odd_row_keeps_its_column_names(table, line, said):
    assert read_lines([*table, line])[-1] == said


def printed(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_the_tables_of_real_commands_are_read():
    with sleepers("alpha") as (*_, pid):
        heading, row = read_lines(printed("ps", "-o", "pid,ni,stat,args", "-p", pid))
    assert heading == "Columns: PID, NI, STAT, COMMAND"
    assert row.startswith(f"PID {pid}, NI ")
    assert row.endswith(", COMMAND alpha 600")
    heading, row = read_lines(printed("env", "LC_ALL=C", "df", "/"))
    assert heading == "Columns: Filesystem, 1K-blocks, Used, Available, Use%, Mounted on"
    assert row.endswith("%, Mounted on /")


@pytest.mark.parametrize(
    "text",
    [
        "We paid them all\n12 days late and\n30 more to come",
        "It was late.  We left.\nIt was 1999.  We knew.",
        "      GNU GENERAL PUBLIC LICENSE\n         Version 2, June 1991",
        "REGARD TO THIS SOFTWARE  INCLUDING ALL\nAND FITNESS.  IN NO EVENT SHALL THE ONE",
        "   add       Add file contents\n   mv        Move a file\n   rm        Remove files",
        "State    running\nPid      12\nThreads  4",
        "LIMIT  = 3\nDEPTH  = 12",
        "bin   etc   lib\nboot  home  opt",
        "Release notes\n-------------\nVersion 2 is out",
    ],
)
def test_prose_and_lists_are_not_tables(text):
    assert read_lines(text.splitlines()) == [
        " ".join(line.split()) if line.strip("-") else "" for line in text.splitlines()
    ]
