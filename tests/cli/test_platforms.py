"""What differs on Windows and Macs, in forms that any system can run."""

import ast
import errno
import io
import os
import re
import shlex
import signal
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
import typer.main
from typer.testing import CliRunner

import rlcli
from helpers import COMMAND, ROOT, cli, environment, refused, write
from rlcli.cli.app import app
from rlcli.cli.streams import outlive_readers
from rlcli.reading.names import imports_code, split_file_spec, split_python_file
from rlcli.running.sweep import folder_name
from rlcli.shell import pastable, quote_for_windows


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_fits_cp1252_and_names_no_python_type(command):
    shown = CliRunner(charset="cp1252").invoke(app, [*command.split(), "--help"])
    assert shown.exit_code == 0
    assert "Usage" in shown.output
    assert not re.findall(r"<\w\S*>|\\u[0-9a-f]{4}", shown.output)


@pytest.mark.parametrize(
    "words",
    [
        "td --help",
        "examples",
        "run figure-4.3 --no-plots",
        "mc-es --episodes 100 --runs 2 --no-plots",
        "mc-predict --episodes 100 --no-plots",
        "bandit --steps 10 --runs 5 --no-plots",
        "run sweep --episodes 100 --runs 2 --no-plots",
    ],
)
def test_output_piped_as_cp1252_has_no_escapes_and_no_file_depends_on_the_locale(words):
    as_on_windows = environment(PYTHONIOENCODING="cp1252", PYTHONWARNDEFAULTENCODING="1")
    done = subprocess.run(
        [*COMMAND, *words.split()], capture_output=True, encoding="cp1252", env=as_on_windows
    )
    assert done.returncode == 0, done.stderr
    assert "\\u" not in done.stdout
    assert not re.findall(r"rlcli[\w/\\]*\.py:\d+: EncodingWarning", done.stderr)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("outputs/mc-es-1", "outputs/mc-es-1"),
        ("tcp://127.0.0.1:8786", "tcp://127.0.0.1:8786"),
        ("C:/Users/Zoë/run", "C:/Users/Zoë/run"),
        ("C:/Users/Ann O'Neil/run", '"C:/Users/Ann O\'Neil/run"'),
        *((word, f'"{word}"') for word in ("a,b", "a;b", "R&D", "run(1)", "@home", "n^2")),
        ("Ann's $5", "'Ann''s $5'"),
        ("a`b", "'a`b'"),
    ],
)
def test_words_are_quoted_for_cmd_and_powershell(word, quoted):
    assert quote_for_windows(word) == quoted


def test_paths_are_spelt_so_that_no_shell_misreads_them():
    assert pastable(PureWindowsPath(r"C:\runs\first")) == "C:/runs/first"
    assert pastable(PurePosixPath("-run"), PurePosixPath("=run")) == "./-run ./=run"


@pytest.mark.parametrize("folder", ["Ann's runs (R&D), 1", "-run"])
def test_the_resume_hint_works_when_pasted_into_this_systems_shell(folder):
    learner = """
import os, signal, time

def learn(env, episode):
    env.reset()
    env.step(0)
    if episode == 500 and not os.path.exists("stopped"):
        time.sleep(1)  # so that a slice ends, and there is work to save
    if episode == 1900 and not os.path.exists("stopped"):
        os.mkdir("stopped")
        signal.raise_signal(signal.SIGINT)
        time.sleep(20)
"""
    words = ["learn", write("mine.py", learner), "--no-compile", "--no-plots", "--episodes", 2000]
    done = cli(*words, f"--out={folder}", code=130)
    hint = done.stderr.split("Resume with: rlcli ")[1].strip()
    python = (subprocess.list2cmdline if os.name == "nt" else shlex.join)(COMMAND)
    subprocess.run(f"{python} {hint}", shell=True, check=True, env=environment())
    assert rlcli.load(folder).summary["episodes"] == 2000


def test_a_ctrl_c_that_python_drops_is_raised_again_without_os_kill():
    script = """
import os, signal, time
from rlcli.cli.stopping import stop_by_exception

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

os.kill = lambda pid, number: os._exit(number)  # as on Windows
stop_by_exception()
try:
    Finalised()
    print("dropped")
    for _ in range(1000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("raised")
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"dropped",
        b"raised",
    ]


@pytest.mark.skipif(not hasattr(signal, "SIGBREAK"), reason="Only Windows has Ctrl-Break")
def test_ctrl_break_is_answered_as_ctrl_c_is():
    learner = "import signal\ndef learn(env):\n    signal.raise_signal(signal.SIGBREAK)"
    done = cli("learn", write("mine.py", learner), "--no-compile", code=128 + signal.SIGBREAK)
    assert "Interrupted" in done.stderr


def test_a_closed_pipe_is_outlived_as_windows_reports_it(monkeypatch):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with Closed(Path("pipe").open("wb"), "utf-8") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", stream)
        outlive_readers()
        assert sys.stdout.write("lost") == 4


def test_a_drives_colon_is_part_of_the_path():
    file = r"C:\Users\j.doe\optimist.py"
    assert split_file_spec(file + ":c=2") == (file, ":c=2")
    assert split_file_spec(file) == split_python_file(file) == (file, "")
    assert split_python_file(file + ":learn") == (file, "learn")
    assert not any(imports_code(rf"C:\work\mdp.{suffix}") for suffix in ("yaml", "xlsx"))
    assert imports_code("m:Env-v0")


def test_a_variants_folder_has_a_name_that_windows_allows():
    assert folder_name(1, 'nul<>:"/\\|?*b. ') == "001-nul_b"


def test_an_input_is_spared_under_another_case():
    rlcli.run(rlcli.Solve(plots=False), out="run")
    if not Path("RUN").exists():  # Give one file both names, as a Mac does.
        Path("RUN").mkdir()
        os.link("run/policy.csv", "RUN/policy.csv")
    refused(rlcli.Solve(policy="RUN/policy.csv"), "is an input", out="run", overwrite=True)


def test_a_table_that_is_open_in_excel_is_named_and_the_run_resumes(monkeypatch):
    replace = Path.replace

    def as_on_windows(draft, path):
        if path.name == "values.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(draft), None, str(path))
        return replace(draft, path)

    rlcli.run(rlcli.McEs(episodes=10, plots=False), out="run")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        with pytest.raises(rlcli.RunError, match=r"values\.csv: Access is denied\. Close any"):
            rlcli.resume("run", episodes=20)
    assert rlcli.resume("run").summary["episodes"] == 20


def test_the_dependencies_are_what_is_imported():
    imported = set()
    for file in (ROOT / "rlcli").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    packages = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"rlcli"}
    homes = packages_distributions()
    used = {home.lower() for package in packages for home in homes[package]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    # Numba chooses its own llvmlite, and the other two are optional.
    assert used - {"llvmlite", "distributed", "pandas"} == declared
