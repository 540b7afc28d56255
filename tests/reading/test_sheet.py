"""Each kind of table, saved as people save it."""

import csv
import gzip
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlcli
from helpers import DATA, by_name, mdp, read_rows, refused, write
from rlcli.reading.cells import escape_formula, unescape_formula

A, B = "größe 007", "NA"
TABLES = {
    "transitions": [
        ["state", "action", "next_state", "probability", "reward"],
        [A, "no", B, 1, 0.5],
        [B, "no", "end", 0.25, 4],
        [B, "no", "end", 0.75, 0],
        [B, "007", "end", 1, 3],
    ],
    "policy": [["state", "action", "probability"], [A, "no", 1], [B, "no", 0.25], [B, "007", 0.75]],
    "values": [["state", "value"], [A, 3.25], [B, 3.25]],
    "log": [
        ["episode", "state", "action", "reward", "probability"],
        ["1", A, "no", 0.5, 1],
        ["01", B, "no", 4, 0.5],
        ["1", B, "007", 3, 0.5],
    ],
}


def saved(rows, delimiter=",", ending="\n", cell=str, **more):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, **more)
    writer.writerows([map(cell, row) for row in rows])
    return text.getvalue()


FORMS = {
    "plain": lambda rows: saved(rows).encode(),
    "semicolons": lambda rows: saved(rows, ";", cell=lambda c: str(c).replace(".", ",")).encode(),
    "tabs in UTF-16": lambda rows: saved(rows, "\t", "\r\n").encode("utf-16"),
    "BOM and CRLF": lambda rows: saved(rows, ending="\r\n").encode("utf-8-sig"),
    "Windows code page": lambda rows: saved(rows).encode("cp1252"),
    "quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL).encode(),
    "spaces": lambda rows: saved(rows, cell=" {} ".format).encode(),
    "header case": lambda rows: saved(
        [[n.title().replace("_", " ") for n in rows[0]], *rows[1:]]
    ).encode(),
    "empty rows": lambda rows: saved(
        [[], *rows[:2], [], [""] * len(rows[0]), [" "], *rows[2:]]
    ).encode(),
    "title": lambda rows: b"My results, final\n\n" + saved(rows, ";").encode(),
    "pandas index": lambda rows: saved([[n or "", *row] for n, row in enumerate(rows)]).encode(),
    "columns reversed": lambda rows: saved([row[::-1] for row in rows]).encode().rstrip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_kind_of_table_in_each_form(form):
    env = mdp([], A)
    for name, rows in TABLES.items():
        Path("mdp.csv" if name == "transitions" else f"{name}.csv").write_bytes(FORMS[form](rows))
    solved = rlcli.run(rlcli.Solve(env=env, policy="policy.csv"))
    assert by_name(solved, "values") == {A: 3, B: 2.5}
    assert (
        rlcli.run(rlcli.Check(env=env, file="values.csv", policy="optimal")).summary["rmse"] == 0.25
    )
    logged = rlcli.run(
        rlcli.OffPolicy(log="log.csv", target_policy="policy.csv", estimator="ordinary")
    )
    assert logged.summary["start_value"] == (1.5 * 3.5 + 0.5 * 4) / 2


def test_blackjack_in_words_and_as_numpy_saves_it():
    hands = [(t, d, a) for a in (0, 1) for t in range(4 + 8 * a, 22) for d in range(1, 11)]
    header = [["player_sum", "dealer_card", "usable_ace", "action"]]
    words = [[t, "A" if d == 1 else d, bool(a), "Hit" if t < 20 else "stand"] for t, d, a in hands]
    Path("words.csv.gz").write_bytes(gzip.compress(saved(header + words).encode()))
    numbers = [[f"{cell:.18e}" for cell in (*hand, hand[0] < 20)] for hand in hands]
    tuples = [["state", "action"]] + [[hand, int(hand[0] < 20)] for hand in hands]
    for policy in (
        "words.csv.gz",
        write("n.csv", "# " + saved(header + numbers)),
        write("t.csv", saved(tuples)),
    ):
        assert rlcli.run(rlcli.Solve(policy=policy)).summary["policy_return"] == pytest.approx(
            -0.3501111
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("action,reward,probability\n", "no rows"),
        ("action,pay,probability\na,1,1", "no column named reward"),
        ("action,reward,Reward,probability\na,1,1,1", "two columns"),
        ("title\n\naction,reward,probability\na,1,1\n \n\na,1", "row 7: 2 cells"),
        ("title\n\naction,reward,probability\na,1,1\n \n\na,x,1", "row 7: reward 'x'"),
        ('action,reward,probability\na,"1,234",1', "row 2: reward '1,234' could have"),
        ("action;reward;probability\na;1.234;0,5", "row 2: reward '1.234' could have"),
        ("action;reward;probability\na;0,5;1\na;0.5;1", "row 3"),
        ('action,reward,probability,note\na,1,1,\na,1,1,"oops\na,1,1,', 'row 3: a stray "'),
        ("\0\1\2\3", "not text"),
    ],
)
def test_unclear_files_name_the_cause(text, cause):
    refused(rlcli.OffPolicy(log=write("log.csv", text), target_policy="uniform"), cause)


def test_text_that_begins_long_after_the_sample_is_still_decoded():
    log = write("log.csv", "action,reward,probability\n" + "a,1,0.5\n" * 5000 + "待つ,1,0.5")
    result = rlcli.run(rlcli.OffPolicy(log=log, target_policy="uniform"))
    assert result.action_values["action"].tolist() == ["a", "待つ"]


@given(st.text("'=+-@1a", max_size=5))
def test_escaping_is_undone(label):
    assert unescape_formula(escape_formula(label)) == label


def test_users_text_stays_text_and_our_files_read_back():
    names = ["=1+1", "@cmd", "'=x", "-5", "[red]$\\frac$", '_a,"b"', "日本"]
    env = mdp([(escape_formula(n), escape_formula(n), "end", 1, 1) for n in names], names)
    solved = rlcli.run(rlcli.Solve(env=env), out="run")
    cells = [row["state"] for row in read_rows("run/policy.csv")]
    assert cells == ["'=1+1", "'@cmd", "''=x", *names[3:]]
    assert rlcli.load("run").policy["state"].tolist() == solved.policy["state"].tolist() == names
    assert rlcli.run(rlcli.Check(env=env, file="run/policy.csv")).summary["wrong_states"] == 0


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("action,reward,probability\na|b|c|d|e,2.125,0.5", "utf-8", "a|b|c|d|e"),
        ('action,reward,probability\n"3,4",2.125,0.5', "utf-8", "3,4"),
        ("action;reward;probability\nлево;2,125;0,5", "utf-8", "лево"),
        ('action,reward,probability,note\na,2.125,0.5,"two\nlines"', "utf-8", "a"),
        ("action,reward,probability\n" + "żółta łąka,2.125,0.5\n" * 20, "cp1250", "żółta łąka"),
    ],
    ids=["bars", "comma", "decimal comma", "line break", "Polish"],
)
def test_labels_that_could_mislead_a_detector(text, encoding, label):
    Path("log.csv").write_text(text, encoding)
    result = rlcli.run(rlcli.OffPolicy(log="log.csv", target_policy="uniform"))
    assert by_name(result, "action_values") == {("all", label): 2.125}


def value_of(log):
    return rlcli.run(rlcli.OffPolicy(log=str(log), target_policy="uniform")).summary["start_value"]


@pytest.mark.parametrize(
    "text",
    [
        (DATA / "cases" / "logs" / "thousands.csv").read_text("utf-8"),
        "action;reward;probability\na;1.250;1",
        'action,reward,probability\na,1.250,"0,5"',
        "action,reward,probability\n" + "a,1.250,1\n" * 3000 + 'a,1.250,"0,5"',
        "action;reward;probability\n" + "abcde;1.250;1\n" * 3000,
    ],
    ids=["per cent", "no other sign", "quoted", "late", "sample ends in a number"],
)
def test_a_point_that_may_group_thousands_is_refused(text):
    settings = rlcli.OffPolicy(log=write("log.csv", text), target_policy="uniform")
    refused(settings, "row 2: reward '1.250' could have")


def test_other_numbers_settle_what_a_point_means():
    header = "action;reward;probability\n"
    assert value_of(write("log.csv", header + "a;1.250;0.5")) == 1.25
    assert value_of(write("log.csv", header + "a;1.250;1\na;0,5;1")) == 625.25


def test_a_cell_of_two_lines_may_hold_commas():
    assert value_of(DATA / "cases" / "logs" / "two-line-cell.csv") == 0.5


@pytest.mark.parametrize(
    "rows",
    [
        'a,1,1,"\nb,2,1,"\nc,3,1,',
        '"a,1,1,\n"b,2,1,\nc,3,1,',
        'a,1,1,"oops\n' + "b,2,1,\n" * 500_000,
    ],
    ids=["ditto marks", "first column", "never closed"],
)
def test_stray_quotes_swallow_no_rows(rows):
    log = write("log.csv", "action,reward,probability,note\n" + rows)
    refused(rlcli.OffPolicy(log=log, target_policy="uniform"), 'stray "')


@pytest.mark.parametrize("name", ["log.csv.gz", "log.parquet"])
def test_a_file_that_was_cut_short_says_so(name):
    rlcli.run(rlcli.McPredict(episodes=100, seed=0), save_episodes=name)
    Path(name).write_bytes(Path(name).read_bytes()[:-30])
    refused(rlcli.OffPolicy(log=name, target_policy="uniform"), "damaged or cut short")
