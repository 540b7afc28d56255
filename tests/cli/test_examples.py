"""Listing the examples, running them by name, and copying them out."""

import shutil
from pathlib import Path

import pytest

import rlcli
from helpers import CONFIGS, cli, cli_json, write
from rlcli.config.examples import copy_examples, examples


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in found if path.is_file()}


def test_each_example_is_listed_with_a_sentence_in_the_books_order():
    lines = cli("examples").stdout.split("\n\n")[0].splitlines()
    listed = dict(line.split(maxsplit=1) for line in lines)
    assert len(listed) == len([*CONFIGS.glob("*.yaml"), *CONFIGS.glob("book/*.yaml")])
    assert all(sentence[-1] in ".?" for sentence in listed.values())
    assert [*listed].index("figure-5.4") < [*listed].index("exercise-5.12")


def test_an_example_runs_by_name_unless_a_file_has_that_name():
    Path("figure-5.2").mkdir()
    assert cli_json("run", "figure-5.2", "--episodes", 10)["command"] == "mc-es"
    write("taxi", "command: solve")
    assert rlcli.read_config("taxi").command == "solve"


def test_a_wrong_name_gets_the_nearest():
    assert "figure-5.2" in cli("run", "figure5.2", code=2).stderr
    assert "inventory" in cli("examples", "inventry", code=2).stderr


def test_a_copy_brings_the_files_that_it_needs_and_no_others():
    assert "rlcli run configs/inventory.yaml\n" in cli("examples", "inventory").stdout
    assert files_in("configs") == {"inventory.yaml", "mdp/inventory.yaml", "mdp/inventory.csv"}
    assert rlcli.run(rlcli.read_config("configs/inventory.yaml", episodes=5)).summary["states"] > 1


def test_copying_them_all_leaves_no_file_behind():
    cli("examples", "--out", "mine")
    assert files_in("mine") == files_in(CONFIGS)


def test_an_edited_copy_is_never_replaced():
    copy_examples(["inventory"], Path("mine"))
    copy_examples(["inventory"], Path("mine"))
    write("mine/mdp/inventory.csv", "edited")
    with pytest.raises(rlcli.InputError, match=r"inventory\.csv differs"):
        copy_examples(["taxi", "inventory"], Path("mine"))
    assert Path("mine/mdp/inventory.csv").read_text("utf-8") == "edited"
    assert not Path("mine/taxi.yaml").exists()


def test_our_python_runs_by_name_and_a_users_copy_needs_allow_import():
    assert rlcli.read_config("figure-3.5").code_to_run
    assert "figure-3.5.yaml --allow-import" in cli("examples", "figure-3.5").stdout
    shutil.copy(examples()["figure-3.5"], "figure-3.5")
    for own in ("configs/book/figure-3.5.yaml", "figure-3.5"):
        with pytest.raises(rlcli.InputError, match="--allow-import"):
            rlcli.read_config(own)
