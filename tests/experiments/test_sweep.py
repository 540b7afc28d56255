import json
from pathlib import Path

import numpy as np
import pytest

import rlcli
from helpers import cli, cli_json, csv_bytes, read_rows, refused, sweep_of, write
from rlcli.results.folder import RunFolder

GRID = "command: on-policy\nepisodes: 20k\nruns: 6\nsweep: {epsilon: [0, 0.3]}\n"


def test_variants_share_a_seed_are_ranked_and_draw_only_the_comparison():
    result = rlcli.run(rlcli.read_config(write("sweep.yaml", GRID)), out="run")
    best, worst = read_rows("run/comparison.csv")
    assert (best["epsilon"], worst["epsilon"]) == ("0.3", "0.0")
    assert float(worst["gap_low"]) > 0
    alone = rlcli.run(
        rlcli.OnPolicy(episodes="20k", runs=6, epsilon=0.3, seed=result.summary["seed"])
    )
    assert float(best["policy_return"]) == alone.summary["policy_return"]
    assert {"comparison.png", "curve.png"} <= {path.name for path in Path("run").glob("*.png")}
    assert not list(Path("run").glob("*/*.png"))


def test_a_sweeps_own_config_repeats_it_and_it_can_be_extended_and_overwritten():
    rlcli.run(rlcli.read_config(write("sweep.yaml", GRID), plots=False), out="run")
    rlcli.run(rlcli.read_config("run/config.yaml", episodes="30k"), out="again")
    rlcli.resume("run", episodes=30_000)
    assert csv_bytes("run") == csv_bytes("again")
    write("run/001-epsilon=0/notes.txt", "mine")
    rlcli.run(rlcli.Solve(plots=False), out="run", overwrite=True)
    assert [path.name for path in Path("run").glob("*/*")] == ["notes.txt"]


def test_all_variants_are_validated_before_any_starts():
    config = write(
        "sweep.yaml", "command: mc-predict\nsweep: {policy: [uniform, stick:20, gone.csv]}"
    )
    for words in ([], ["--dry-run"]):
        assert "variant 'policy=gone.csv'" in cli("run", config, *words, code=2).stderr
    listed = cli(
        "run", write("sweep.yaml", GRID), "--dry-run", "--json", "--set", "gamma=0.5"
    ).stdout
    assert [(each["epsilon"], each["gamma"]) for each in json.loads(listed)["variants"]] == [
        (0, 0.5),
        (0.3, 0.5),
    ]
    assert not Path("outputs").exists()


def test_a_variant_that_fails_loses_no_other():
    text = "command: td\nenv: toy_envs:Fragile-v0\nepisodes: 100\nstep_size: 1\nseed: 0\n"
    text += "sweep: {env_arg.breaks: [true, false]}"
    summary = cli_json("run", write("sweep.yaml", text), "--allow-import", "--out", "run", code=1)
    sound, broken = summary["variants"]
    assert "the simulator broke" in broken["error"]
    assert rlcli.load(Path("run", sound["folder"])).summary["policy_return"] == -3


def test_names_stay_text_in_folders_terminals_and_figures():
    names = ["../../up", "[bold]$\\x$ =1", "_\x1b[31m" + "長" * 200]
    config = {"command": "mc-es", "episodes": 10, "variants": [{"name": name} for name in names]}
    printed = cli("run", write("sweep.json", json.dumps(config)), "--out", "deep/run").stdout
    assert "[bold]$\\x$ =1" in printed
    assert "\x1b" not in printed
    assert len(list(Path("deep/run").glob("*/summary.json"))) == 3
    assert sorted(rlcli.load("deep/run").tables["comparison"]["variant"]) == sorted(names)


def test_report_redraws_one_run_and_compares_several():
    for seed, epsilon in enumerate((0.1, 0.3)):
        rlcli.run(
            rlcli.OnPolicy(episodes=999, epsilon=epsilon, seed=seed, plots=False), out=f"run{seed}"
        )
    before = csv_bytes("run0")
    cli("report", "run0", "--plot-format", "svg")
    assert "<svg" in Path("run0/policy.svg").read_text("utf-8")
    assert csv_bytes("run0") == before
    compared = rlcli.report("run0", "run1", out="both", plot_format="pdf")
    assert set(compared.tables["comparison"]["variant"]) == {"epsilon=0.1", "epsilon=0.3"}
    assert Path("both/curve.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(rlcli.InputError, match="not a run folder"):
        rlcli.report("run0", "nowhere")


def test_a_sweep_may_mix_every_kind_of_command():
    small = {"episodes": 50, "seed": 0}
    kinds = [
        rlcli.McEs(**small),
        rlcli.McPredict(**small),
        rlcli.Solve(),
        rlcli.Bandit(steps=9, runs=3),
    ]
    result = rlcli.run(
        rlcli.Sweep([rlcli.Variant(each.command, each) for each in kinds]), out="run"
    )
    assert result.tables["comparison"]["variant"][[0, -1]].tolist() == ["solve", "bandit"]
    assert Path("run/curve.png").exists()


def test_a_sweep_is_not_lost_to_a_report_on_it_or_to_an_overwrite_that_is_refused():
    rlcli.run(rlcli.read_config(write("sweep.yaml", GRID), plots=False), out="run")
    before, variants = csv_bytes("run"), sorted(Path("run").glob("0*"))
    with pytest.raises(rlcli.InputError, match="is an input"):
        rlcli.report(*variants, out="run", overwrite=True)
    with RunFolder.open(variants[1]):
        refused(rlcli.Solve(), "in use", out="run", overwrite=True)
    assert csv_bytes("run") == before
    rlcli.resume(variants[0], episodes=np.int64(50_000))
    with pytest.raises(rlcli.InputError, match="at least 50,000"):
        rlcli.resume("run", episodes=30_000)


def test_a_flag_fixes_a_swept_argument_of_the_environment():
    config = write("sweep.yaml", "command: solve\nsweep: {env_arg.sab: [true, false], gamma: [1]}")
    for fixed in ("env_arg.sab=false", "env_arg={sab: false}"):
        (variant,) = json.loads(cli("run", config, "--set", fixed, "--dry-run", "--json").stdout)[
            "variants"
        ]
        assert (variant["variant"], variant["env_arg"]) == ("gamma=1", {"sab": False})


def test_a_log_that_cannot_tell_is_not_ranked_and_a_failed_check_fails_its_sweep():
    log = write("log.csv", "action,reward,probability\n" + "a,1,0.99\n" * 99 + "b,9,0.01")
    variants = [
        rlcli.Variant(
            name, rlcli.OffPolicy(log=log, target_policy=write(f"{name}.csv", f"action\n{name}"))
        )
        for name in "ba"
    ]
    summary = rlcli.run(rlcli.Sweep(variants)).summary
    assert [each.get("start_value") for each in summary["variants"]] == [1, None]
    assert "cannot tell" in summary["notes"][0]
    rlcli.run(rlcli.Solve(policy="stick:20", plots=False), out="mine")
    config = write("sweep.yaml", "command: check\nfile: mine\nsweep: {tolerance: [0.1, 1]}")
    assert "tolerance=0.1" in cli("run", config, "--quiet", "--no-plots", code=1).stderr


def test_rank_by_chooses_the_metric_or_says_why_not():
    variants = sweep_of(few=rlcli.McEs(episodes=100), many=rlcli.McEs(episodes=100_000)).variants
    assert rlcli.run(rlcli.Sweep(variants, rank_by="rmse")).summary["ranked_by"] == "rmse"
    summary = rlcli.run(rlcli.Sweep(variants, rank_by="regret")).summary
    assert summary["notes"] == ["They share no regret, so they are ranked by policy_return."]
    refused(rlcli.Sweep(variants, rank_by="rmes"), "rank_by", "rmse")


def test_planning_methods_are_compared_by_iteration():
    methods = {
        name: rlcli.Solve(env="Gridworld", method=f"{name}-iteration")
        for name in ("value", "policy")
    }
    result = rlcli.run(sweep_of(**methods), out="run")
    assert not result.undrawn
    assert {axes.get_xlabel() for axes in result.figures()["curve"].axes} == {"Iterations"}
