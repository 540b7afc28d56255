"""Workers, slices and extensions never change a table."""

from contextlib import contextmanager
from pathlib import Path

import pytest

import rlcli
from helpers import INVENTORY, csv_bytes, write
from rlcli.running import launch

STEPPED = {"env": "toy_envs:OwnGenerator-v0"}
CASES = {
    "mc-es": (rlcli.McEs, {"runs": 3}, 70_001, 300_000),
    "adaptive": (rlcli.McEs, {"starts": "adaptive"}, 70_001, 300_000),
    "decay": (rlcli.OnPolicy, {"env": INVENTORY, "decay_episodes": 900}, 777, 3001),
    "ucb": (rlcli.OnPolicy, {"exploration": "ucb"}, 1000, 3001),
    "off-policy": (rlcli.OffPolicy, {"env": INVENTORY}, 777, 3001),
    "td": (rlcli.Td, {"env": INVENTORY, "curve_every": 100}, 777, 3001),
    "mc-predict": (rlcli.McPredict, {}, 1_234_567, 4_000_001),
    "constant step": (rlcli.McPredict, {"step_size": 0.01}, 777, 3001),
    "importance": (
        rlcli.OffPolicy,
        {
            "env": INVENTORY,
            "target_policy": "optimal",
            "estimator": ["ordinary", "weighted"],
            "runs": 2,
        },
        777,
        3001,
    ),
    "stepped control": (rlcli.OnPolicy, STEPPED | {"runs": 2}, 171, 400),
    "stepped prediction": (rlcli.McPredict, STEPPED, 171, 400),
    "bandit": (rlcli.Bandit, {"runs": 5000, "agent": ["ucb", "gradient"]}, 33, 100),
    "long bandit": (
        rlcli.Bandit,
        {"runs": 20, "agent": "ucb", "arms": "testbed:2,drift=1e-3"},
        1_000_001,
        1_020_300,
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.usefixtures("short_rollouts")
def test_jobs_slices_and_extensions_change_no_byte(case, monkeypatch):
    model, options, part, total = CASES[case]
    unit = "steps" if model is rlcli.Bandit else "episodes"
    common = options | {"seed": 5, "plots": False}
    rlcli.run(model(**common, **{unit: total}), out="straight", jobs=1)
    rlcli.run(model(**common, **{unit: part}), out="extended", jobs=2)
    assert Path("extended/checkpoint.npz").exists() == (case != "bandit")
    shorter = csv_bytes("extended")

    usual = launch.open_workers

    @contextmanager
    def hurried(*arguments):
        with usual(*arguments) as workers:
            yield workers._replace(slice_seconds=0.002)

    monkeypatch.setattr(launch, "open_workers", hurried)
    rlcli.resume("extended", jobs=2, allow_import=True, **{unit: total})
    assert csv_bytes("extended") == csv_bytes("straight") != shorter
    saved = Path("extended/config.yaml").read_text("utf-8").replace("/extended\n", "/straight\n")
    assert saved == Path("straight/config.yaml").read_text("utf-8")


@pytest.mark.parametrize("model", [rlcli.McEs, rlcli.McPredict])
def test_a_run_depends_on_the_seed_and_its_number_alone(model):
    few, many, other = (
        rlcli.run(model(episodes=2000, runs=runs, seed=seed)).tables["runs"]["rmse"].tolist()
        for runs, seed in ((2, 0), (5, 0), (2, 1))
    )
    assert few == many[:2]
    assert len({*many, *other}) == 7


def test_a_decays_length_is_saved_and_survives_an_extension():
    rlcli.run(rlcli.OnPolicy(episodes=100, decay="linear", plots=False), out="run")
    assert rlcli.resume("run", episodes=500).config["decay_episodes"] == 100


def test_resume_refuses_a_changed_input_a_smaller_total_and_a_damaged_checkpoint():
    policy = write(
        "policy.csv", "state,action\n" + "".join(f"stock {n},order 0\n" for n in range(7))
    )
    rlcli.run(rlcli.McPredict(env=INVENTORY, policy=policy, episodes=100, plots=False), out="run")
    before = csv_bytes("run")
    with pytest.raises(rlcli.InputError, match="at least 100"):
        rlcli.resume("run", episodes=50)
    Path("run/checkpoint.npz").write_bytes(Path("run/checkpoint.npz").read_bytes()[:-99])
    with pytest.raises(rlcli.InputError, match="damaged"):
        rlcli.resume("run", episodes=200)
    write(policy, Path(policy).read_text("utf-8").replace("order 0", "order 1", 1))
    with pytest.raises(rlcli.InputError, match=r"policy\.csv has changed"):
        rlcli.resume("run", episodes=200)
    assert csv_bytes("run") == before
