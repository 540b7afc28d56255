"""The manual's commands run, at a small size, and every command and flag has help."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from helpers import CONFIGS, ROOT, environment, needs_unix, write
from rlcli.cli.app import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands

# The last of two flags wins, so this shrinks whatever a page asks for.
SMALL = """
set -euo pipefail
SLURM_ARRAY_TASK_ID=1
rlcli() {
  case "$*" in
    examples*|new*) command rlcli "$@" ;;
    *--log*|*figure-[34]*|*casino*|solve*|check*|resume*|report*) command rlcli "$@" --no-plots ;;
    bandit*|*figure-2*|*ab-test*|*auer-2002*) command rlcli "$@" --steps 20 --no-plots ;;
    mc-predict*) command rlcli "$@" --episodes 2000 --no-plots ;;
    *) command rlcli "$@" --episodes 200 --no-plots ;;
  esac
}
"""


@needs_unix
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_on_each_page_run(page):
    Path("configs").symlink_to(CONFIGS)
    blocks = re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for language, name, text in blocks:
        if name or language == "yaml":
            write(name or text.split()[1], text)
    for language, _, text in blocks:
        command = {"sh": ["bash", "-c", SMALL + text], "python": [sys.executable, "-c", text]}
        if language in command:
            done = subprocess.run(
                command[language], capture_output=True, text=True, env=environment()
            )
            assert done.returncode == 0, f"{text}\n{done.stderr}"
    if page.name == "README.md":
        assert len(list(Path().glob("outputs/seed-*/summary.json"))) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


def test_no_dask_command_in_the_docs_listens_beyond_this_machine():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    commands = re.findall(r"^dask (?:scheduler|worker) .*", text, re.M)
    assert commands
    for command in commands:  # Its HTTP server takes every interface, even with --no-dashboard.
        assert "--host 127.0.0.1" in command
        assert "--dashboard-address 127.0.0.1:" in command


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_flag_has_help(name):
    command = COMMANDS[name]
    assert command.help
    assert command.epilog.startswith(f"Example: rlcli {name} ")
    assert any(f"rlcli {name}" in page.read_text("utf-8") for page in PAGES)
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert set(re.findall(r"--[\w-]+", command.epilog)) <= flags
    for parameter in command.params:
        assert parameter.help, parameter.name
        assert parameter.rich_help_panel or parameter.param_type_name == "argument"
