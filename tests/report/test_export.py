import csv
import json

import pyte

from outlive.journal.transcript import read_decisions
from support.command import json_of, outlive


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_tables_have_a_row_for_each_episode_resident_and_decision(games, tmp_path):
    episodes = json_of("report", games, "--out", tmp_path)["episodes"]
    assert len(outlive("export", games, "--format", "csv", "--out", tmp_path).stdout.splitlines()) == 3
    found = [(row["journal"], row["ending"], float(row["survived"])) for row in table(tmp_path / "episodes.csv")]
    assert found == [(each["journal"], each["ending"], each["survived"]) for each in episodes]
    assert len(table(tmp_path / "actors.csv")) == sum(len(each["actors"]) for each in episodes)
    decisions = table(tmp_path / "decisions.csv")
    assert len(decisions) == sum(each["decisions"] for each in episodes)
    assert {"agent", "fallback"} <= {row["source"] for row in decisions}


def test_a_cast_shows_each_screen_in_its_colours(games, tmp_path):
    outlive("export", games / "expert-seed1.jsonl", "--format", "cast", "--out", tmp_path)
    header, _, *events = map(json.loads, (tmp_path / "expert-seed1.replay.cast").read_text().splitlines())
    screen, colours = pyte.Screen(header["width"], header["height"]), set()
    stream = pyte.Stream(screen)
    for (_, _, text), decision in zip(events[:-1], read_decisions(games / "expert-seed1.jsonl"), strict=True):
        stream.feed(text)
        assert [row.rstrip() for row in screen.display[:24]] == decision.frame.text.split("\n")
        for y, row in enumerate(decision.frame.rows):
            colours |= {(style.fg, screen.buffer[y][x].fg) for x, style in enumerate(row.styles)}
    assert header["version"] == 2 and {(None, "default"), (3, "brown")} <= colours
    assert len(colours) == len(dict(colours))


def test_a_hostile_reply_is_plain_text_in_the_csv(hostile, tmp_path):
    outlive("export", hostile.folder, "--out", tmp_path)
    cells = [cell for path in tmp_path.glob("*.csv") for row in table(path) for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+")) or not cell.replace("\n", "").isprintable()]
    assert table(tmp_path / "decisions.csv")[0]["reply"].startswith('\'=HYPERLINK("x") </script>')


def test_a_hostile_reply_is_plain_text_in_the_terminal_and_in_a_cast(hostile, tmp_path):
    journal, colour = hostile.episodes[0]["journal"], {"FORCE_COLOR": "1", "COLUMNS": "200"}
    commands = [("why", journal), ("replay", journal, "--at", 1), ("report", hostile.folder, "--out", tmp_path)]
    commands.append(("run", hostile.experiment, "--out", tmp_path / "again"))
    runs = [outlive(*command, env=colour) for command in commands]
    outlive("export", hostile.folder, "--format", "cast", "--out", tmp_path)
    casts = [json.loads(line)[2] for path in tmp_path.glob("*.cast") for line in path.read_text().splitlines()[1:]]
    for text in (*(run.stdout + run.stderr for run in runs), "".join(casts)):
        assert not any(mark in text for mark in ("\x07", "\x9b", "\u202e", "\x1b]", "[/]\x1b[31m"))
    assert all(r"2J [bold red]loud[/bold red] [/]" in run.stdout for run in runs[:2])
    assert all(r"=1+1 </script><b>[/]\x1b[31m" in run.stdout for run in runs[2:])


def test_a_damaged_journal_leaves_the_last_export_of_decisions_as_it_was(games, tmp_path):
    (journal := tmp_path / "one.jsonl").write_text(text := (games / "expert-seed1.jsonl").read_text())
    outlive("export", journal)
    before = (tmp_path / "decisions.csv").read_text()
    journal.write_text(text.replace('"text":', '"txet":'))
    assert "one.jsonl, line" in outlive("export", journal, status=2).stderr
    assert (tmp_path / "decisions.csv").read_text() == before
