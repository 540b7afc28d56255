import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

import rlcli
from helpers import refused, write
from rlcli.experiments.bandit.arm_set import arms_of

CHANCES = [0.25, 0.5]


def read(text, options="", name="arms.csv"):
    return arms_of(rlcli.Bandit(arms=write(name, text) + options))[0]


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("0.25\n0.5\n", "", ""),
        ("25%\n\n50%", "", ""),
        ("My means\n\nmean\n0.25\n0.5\n", "", ""),
        ("0.25,0.5\n", "", "0 1"),
        ("B,0.25\nA,0.5\n", "", "B A"),
        ("name;rate\nB;0,25\nA;0,5\n", "", "B A"),
        (",rate\nB,0.25\nA,0.5\n", "", "B A"),
        ("arm,mean,n\nB,0.25,40\nA,0.5,70\n", "", "B A"),
        ("A,B\n1,1\n0,0\n0,\n0,NA\n", "", "A B"),
        (",0,1\n0,1,1\n1,0,0\n2,0,1\n3,0,0\n", "", "0 1"),
        ("1,1\n0,0\n0,1\n0,0\n", ",header=false", "0 1"),
        ("5,10\n1,1\n0,0\n0,1\n0,0\n", ",header=true", "5 10"),
        ("day,A,B\nMon,1,1\nTue,0,0\nWed,0,1\nThu,0,0\n", ",arms=a/b", "A B"),
        ("Results,\n,\ngroup,bought\nB,True\nB,False\nA,True\n" + "A,False\n" * 3, "", "A B"),
        ("page\tsigned up\nB\tyes\nB\tno\nA\tYes\n" + "A\tNo\n" * 3, "", "A B"),
        ("user,item_id,click\n1,10,1\n2,10,0\n3,9,1\n4,9,0\n5,9,0\n6,9,0\n", "", "9 10"),
        ("x,y,z\n1,1,7\n1,0,7\n0,1,7\n" + "0,0,7\n" * 3, ",arm=x,reward=y", "0 1"),
        ("variant,visitors,conversions\nA,100,25\nB,10,5\n", "", "A B"),
        ("day,ad,seen,hits\n1,A,90,20\n1,B,10,5\n2,A,10,5\n", ",reward=hits,trials=seen", "A B"),
    ],
)
def test_each_layout_gives_the_same_arms(text, options, names):
    arms = read(text, options)
    assert (arms.means.tolist(), list(arms.names), arms.bernoulli) == (CHANCES, names.split(), True)


def test_a_space_that_does_not_break_makes_no_new_arm():
    assert read("arm,reward\nnew ad,1\nold,0\nnew\xa0ad,0\n").names == ("new ad", "old")


def test_parquet():
    table = pa.table({"arm": ["B", "A", "B", "A"], "reward": [2.0, 1.0, 4.0, 1.0]})
    pyarrow.parquet.write_table(table, "arms.parquet")
    assert arms_of(rlcli.Bandit(arms="arms.parquet"))[0].means.tolist() == [1, 3]


def test_means_that_are_no_chances_are_gaussian():
    assert read("1\n2.5\n").deviations.tolist() == [1, 1]
    assert read("0.25\n0.5\n", ",sd=3").deviations.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", "", "empty"),
        ("A,B\n", "", "no rows"),
        ("0.5\n", "", "one arm"),
        ("0.5\nhalf\n0.2\n", "", "row 2: column 1 'half' is not a number"),
        ("A,B\n1,\n0,\n", "", "arm B has no rewards"),
        ("A,A\n1,1\n0,0\n", "", "two columns are named 'A'"),
        ("A,B\n1,1\n0,inf\n", "", "row 3"),
        ("5,10\n1,1\n0,0\n", "", "could be names or data"),
        ("0,2\n0,5\n", "", "decimal"),
        ("day,A,B\nMon,1,1\nTue,0,0\n", "", "arms=A/B"),
        ("id,A,B\n1,1,1\n2,0,0\n3,0,0\n4,1,0\n", "", "arms=A/B"),
        ("variant,shown,conversions\nA,100,25\nB,10,5\n", "", "trials=COLUMN"),
        ("variant,visitors,conversions\nA,10,25\nB,10,5\n", "", "row 2: conversions must be"),
        ("arm,clicks,revenue\nA,1,2\nB,0,0\n", "", "clicks or revenue could be the reward"),
        ("arm,reward\nA,1\nB,\n", "", "row 3: reward is missing"),
        ("arm,reward\nA,1\nB,0\n", ",reward=rewrd", "no column named rewrd"),
        ("reward\n1\n0\n1\n", "", "not clear where the arms are"),
        ("banner\n1\n0\n1\n0\n", "", "not clear where the arms are"),
        ("day,visitors,conversions\n1,9,2\n2,9,3\n", "", "not clear where the arms are"),
        ("arm,reward\nA,1\nB,2\nTotal,3\n", "", "row 4: this looks like a total"),
        ("A,B\n1,1\n1,0\n0,1\n2,2\n", "", "row 5: this looks like a total"),
        ("A,B\n1,2\n3,4\n", ",sd=1", "sd is for a file of means"),
    ],
)
def test_a_file_that_is_bad_or_unclear_is_refused(text, options, cause):
    refused(rlcli.Bandit(arms=write("arms.csv", text) + options), "arms.csv", cause)


def test_rewards_are_those_of_the_file_and_all_agents_get_the_same():
    file = write("arms.csv", "A,B\n0,100\n0,0\n100,0\n2.5,2.5\n")
    result = rlcli.run(
        rlcli.Bandit(arms=file, agent=["ucb", "gradient"], steps=400, runs=1, seed=0)
    )
    first, second = result.curve["reward"].reshape(2, -1)
    assert set(first) == {0, 2.5, 100}
    assert (first == second).all()
    refused(rlcli.Bandit(arms=file, agent="moss"), "run from 0 to 100")


def test_names_are_kept_as_text_in_tables_and_figures():
    names = ["=1+1", "$5 off$", "007"]
    file = write("arms.csv", ",".join(names) + "\n1,0,0\n0,1,1\n")
    rlcli.run(rlcli.Bandit(arms=file, agent="ucb", steps=20, runs=2, plots=False), out="run")
    result = rlcli.load("run")
    assert result.tables["arms"]["arm"].tolist() == names
    assert set(result.tables["arm_estimates"]["arm"]) == set(names)
    assert ",=1+1" not in Path("run/arms.csv").read_text("utf-8")
    legend = result.figures()["arm_estimates"].legends[0]
    assert [text.get_text().replace("\\", "") for text in legend.texts] == names


def test_a_run_finds_its_file_after_a_move_and_notices_an_edit():
    Path("here").mkdir()
    write("here/arms.csv", "x,y\nA,1\nB,0\nA,0\n")
    config = write("here/c.yaml", "command: bandit\narms: arms.csv,reward=y\nsteps: 9\nruns: 2")
    rlcli.run(rlcli.read_config(config, plots=False), out="here/run")
    shutil.move("here", "there")
    assert rlcli.resume("there/run", steps=12).summary["arms"] == "arms.csv,reward=y"
    write("there/arms.csv", "x,y\nA,1\nB,1\nA,0\n")
    with pytest.raises(rlcli.InputError, match="has changed"):
        rlcli.resume("there/run", steps=15)


def test_the_shipped_ab_test_splits_a_weeks_visitors_evenly():
    settings = rlcli.read_config("ab-test", steps=7000, runs=2, plots=False)
    assert rlcli.run(settings).tables["arms"]["pulls"][3:] == pytest.approx(7000 / 3, abs=1)
