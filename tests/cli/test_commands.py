import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from helpers import COMMAND, cli, cli_json, environment, needs_unix, write


@pytest.mark.parametrize(
    ("words", "fragments"),
    [
        ("mc-es --config typo.yaml", ["typo.yaml, line 1", "Did you mean 'episodes'"]),
        ("mc-es --config missing.yaml", ["missing.yaml", "no such file"]),
        ("mc-es --config other.yaml", ["is for td", "rlcli run"]),
        ("mc-es --gamma 1.5", ["--gamma", "at most 1"]),
        ("mc-es --episodes 0", ["--episodes", "at least 1"]),
        ("mc-es --jobs 0", ["--jobs"]),
        ("mc-es --episodez 5", ["--episodes"]),
        ("mc-es --out typo.yaml/run", ["--out", "not a folder"]),
        ("mc-es --runs 100k", ["limit", "--runs"]),
        ("mc-predict --policy stick:99", ["--policy", "4 to 22"]),
        ("off-policy --log x.csv", ["--target-policy"]),
        ("bandit --agent ucb --agent ucb", ["--agent", "twice"]),
        ("resume nowhere", ["no such folder"]),
    ],
)
def test_bad_input_is_refused_with_one_message_and_no_folder(words, fragments):
    write("typo.yaml", "episdes: 5"), write("other.yaml", "command: td")
    done = cli(*words.split(), code=2)
    assert all(fragment in done.stderr for fragment in fragments), done.stderr
    assert done.stdout == ""
    assert sorted(path.name for path in Path().iterdir()) == ["other.yaml", "typo.yaml"]


@pytest.mark.parametrize("words", ["--help", "mc-es --help", "mc-es --nope", "td --epsilon 2"])
def test_help_and_bad_flags_import_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", "-m", "rlcli", *words.split()]
    imported = re.findall(
        r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True).stderr
    )
    assert "typer" in imported
    assert not {"numba", "matplotlib", "gymnasium", "numpy"} & set(imported)


@pytest.mark.parametrize("episodes", [1, 100])
def test_tiny_runs_print_a_chart_and_draw_their_figures(episodes):
    done = cli("mc-es", "--episodes", episodes, "--out", "run")
    assert done.stderr == ""
    assert "never visited" in done.stdout
    assert re.search(r"Optimal return +-0\.04311311", done.stdout)
    for name in ("policy", "value_surface", "curve"):
        assert Path(f"run/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_each_launch_gets_a_fresh_seed_and_folder_and_quiet_prints_nothing():
    first, second = (cli_json("mc-es", "--episodes", 10) for _ in range(2))
    assert first["seed"] != second["seed"]
    assert first["folder"] != second["folder"]
    assert f"seed: {first['seed']}" in Path(first["folder"], "config.yaml").read_text("utf-8")
    done = cli("mc-es", "--episodes", 10, "--quiet", "--no-plots")
    assert done.stdout + done.stderr == ""


@needs_unix
def test_a_terminal_gets_a_bar_with_the_rate_and_the_time_left():
    ours, theirs = os.openpty()
    words = [*COMMAND, "mc-es", "--episodes", "60M", "--no-plots"]
    terminal = environment(TERM="xterm-256color", COLUMNS="100")
    process = subprocess.Popen(words, stdout=theirs, stderr=theirs, env=terminal)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            shown += chunk
    assert process.wait() == 0
    assert re.search(r"━.*of 60M episodes, [\d.]+[kM]/s, \d:\d\d:\d\d left", shown.decode())
    assert re.search(r"\x1b\[[\d;]+m S ", shown.decode())


@pytest.mark.parametrize(
    ("line", "offered"), [("rlcli mc-", "mc-es"), ("rlcli td --method s", "sarsa")]
)
def test_shell_completion(line, offered):
    asking = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert offered in cli(_RLCLI_COMPLETE="complete_bash", **asking).stdout.split()


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("check mine.csv --env FrozenLake-v1 --tolerance 0.01 --no-plots --json", 1),
        ("check mine.csv --env FrozenLake-v1 --tolerance 0.01 --no-plots", 1),
        ("td --env toy_envs:OwnGenerator-v0 --episodes 5 --no-plots", 0),
        ("solve --no-plots", 0),
        ("solve --gamma 2", 2),
        ("--help", 0),
    ],
)
def test_a_reader_that_has_left_changes_no_exit_code(words, code):
    write("mine.csv", "state,action\n" + "".join(f"{state},0\n" for state in range(16)))
    reader, writer = os.pipe()
    os.close(reader)
    buffered = environment(PYTHONUNBUFFERED="")
    done = subprocess.run([*COMMAND, *words.split()], stdout=writer, stderr=writer, env=buffered)
    os.close(writer)
    assert done.returncode == code
