"""Experiment, scenario, rules and replies files play the same however they were saved, or say what is wrong."""

import codecs
import unicodedata

import pytest

import outlive
from support.command import run_json

FILES = {
    "experiment.yaml": """\
# A café's regulars
worlds: ["town:scenario.yaml"]
seeds: 3
guards: ["all,-loop"]
isolate: false
agents:
  - agent: replies:replies.txt
    label: café
""",
    "scenario.yaml": """\
residents: 2
max_decisions: 8
constraints: rules.yaml
quotas: false
economy:
  start_hunger: 30
""",
    "rules.yaml": """\
agent_rules:
  - id: fasting
    condition: |
      agent.state.hunger > 20
      and hour >= 0
    action: {block: [pray]}
""",
    "replies.txt": '"pray"\n"say(\\"café\\")"\n"{\\"action\\": \\"rest\\", \\"params\\": {\\"hours\\": 2}}"\n',
}
HARMLESS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 and CRLF": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n") + "  \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "tabs around replies": lambda text: (text.replace("\n", "\t\n\t") if text[0] == '"' else text).encode(),
    "capitals": lambda text: text.replace("false", "FALSE").replace("all,-loop", "All,-LOOP").encode(),
}


def saved(folder, files=FILES, save=str.encode):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(save(text))
    return folder / next(iter(files))


def digest(experiment):
    (episode,) = outlive.run(str(experiment), out=experiment.parent / "out").episodes
    return episode["digest"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return digest(saved(tmp_path_factory.mktemp("clean")))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("experiment.yaml", "3", "4"),
        ("scenario.yaml", "30", "31"),
        ("rules.yaml", "20", "90"),
        ("replies.txt", "café", "cafÃ©"),
    ],
)
def test_each_file_bears_on_the_digest(clean, tmp_path, name, old, new):
    assert digest(saved(tmp_path, FILES | {name: FILES[name].replace(old, new)})) != clean


@pytest.mark.parametrize("way", HARMLESS)
def test_the_way_of_saving_changes_nothing(clean, tmp_path, way):
    assert digest(saved(tmp_path, save=HARMLESS[way])) == clean


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_the_command_takes_names_with_spaces_accents_and_capitals(clean, tmp_path, form):
    def renamed(text):
        for name in FILES:
            text = text.replace(name, unicodedata.normalize(form, f"Zoé's {name.upper()}"))
        return text

    experiment = saved(tmp_path / "Mes données (2)", {renamed(name): renamed(text) for name, text in FILES.items()})
    (episode,) = run_json(experiment.relative_to(tmp_path), cwd=tmp_path)["episodes"]
    assert episode["digest"] == clean


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("experiment.yaml", b"  - agent", b"\t- agent", "line 7: YAML does not allow a tab"),
        ("experiment.yaml", b"seeds: ", b"seeds:\t", "line 3: YAML does not allow a tab"),
        ("scenario.yaml", b"false", b"false\t", "line 4: YAML does not allow a tab"),
        ("experiment.yaml", b"seeds", b"Seeds", "line 3: .*Did you mean 'seeds'"),
        ("experiment.yaml", b"town:", b"Town:", "line 2: .*Did you mean 'town'"),
        ("experiment.yaml", b"seeds: ", "seeds:\xa0".encode(), r"line 3: .* is U\+00A0, no-break space"),
        ("experiment.yaml", "é".encode(), "é".encode("cp1252"), "line 1: .*Save the file as UTF-8"),
        ("scenario.yaml", b"residents", b"```yaml\nresidents", "line 1: this is a Markdown code fence"),
        ("scenario.yaml", b"residents: ", "residents:\xa0".encode(), r"line 1: .* is U\+00A0"),
        ("scenario.yaml", b"  start", "\xa0\xa0start".encode(), r"line 6: .* is U\+00A0"),
        ("scenario.yaml", b"start_hunger", b"START_HUNGER", "line 6: .*Did you mean 'start_hunger'"),
        ("rules.yaml", b"    action", b"\taction", "line 6: YAML does not allow a tab"),
        ("rules.yaml", b"pray", b"Pray", "line 6: .*Did you mean 'pray'"),
        ("rules.yaml", b"agent.state", b"Agent.state", "line 3: .*Did you mean 'agent'"),
        ("replies.txt", b'"pray"', b"pray", 'line 1: .*like this: "pray"'),
        ("replies.txt", b'"pray"', "“pray”".encode(), "line 1: this starts with a curly quote"),
        ("replies.txt", b'"pray"', b'```json\n"pray"', "line 1: this is a Markdown code fence"),
        ("replies.txt", b'"pray"', b'[\n"pray",', "line 1: this starts a JSON list"),
        ("replies.txt", b'"pray"', b'# Monday\n"pray"', "line 1: this is a comment"),
    ],
)
def test_any_other_slip_is_named_with_its_file_and_line(tmp_path, name, old, new, message):
    experiment = saved(tmp_path)
    (tmp_path / name).write_bytes(FILES[name].encode().replace(old, new))
    with pytest.raises(outlive.InputError, match=f"{name}, {message}"):
        digest(experiment)
