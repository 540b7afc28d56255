"""Users' own problems: a compiled `step`, and Gymnasium classes."""

import runpy
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numba
import numpy as np

import rlcli
from measure import CONFIGS, HERE, against, bare_loop, rate, side_by_side, table
from rlcli.engine.simulation import Simulation
from rlcli.engine.user_functions import checked_compiler
from rlcli.envs.registry import load_environment
from rlcli.envs.simulator import PythonSteps
from rlcli.user_code.global_random import new_twisters

EASY_21 = CONFIGS / "mdp" / "easy21_step.py"
CLASSES = HERE / "gymnasium_classes.py"
HEADERS = ["rlcli", "Peer", "Ratio", "Target"]


def _rate(settings: Any) -> float:
    """Steps in a second of learning, less the share of it for which others had the processor."""
    began, used = time.perf_counter(), time.process_time()
    found = rate(settings, "steps")
    return found * (time.perf_counter() - began) / (time.process_time() - used)


def _cpu_rate(work: Callable[[], int]) -> float:
    began = time.process_time()
    return work() / (time.process_time() - began)


@numba.njit
def _take_compiled(simulated: Any, pairs: Any) -> int:
    for row in range(len(pairs)):
        simulated.take(pairs[row, 0], pairs[row, 1])
    return len(pairs)


def _step_alone() -> Iterator[list[str]]:
    """From random states and actions, with no learner. Both sides of a row do the same work."""
    simulator = load_environment(str(EASY_21), {}).simulator
    assert simulator is not None
    rules = simulator.rules()
    pairs = np.random.default_rng().integers((len(rules.states), 2), size=(3_000_000, 2))
    few, actions = pairs[:200_000].tolist(), tuple(rules.menus[0])
    named = [(rules.states[state], actions[action]) for state, action in few]
    compiled_step, sums = checked_compiler("easy21", "python")(rules.step), np.array(rules.states)

    @numba.njit
    def call_compiled(pairs: Any) -> tuple[int, int]:
        used = 0  # The results are used, so that none of their work can be left out.
        for row in range(len(pairs)):
            state = sums[pairs[row, 0], 0], sums[pairs[row, 0], 1]
            following, reward = compiled_step(state, actions[pairs[row, 1]])
            used += reward + (following is None)
        return len(pairs), used

    def in_python(step: Any, given: Any) -> int:
        for state, action in given:
            step(state, action)
        return len(given)

    simulated = Simulation(simulator, new_twisters(np.random.SeedSequence())).simulated
    rows = {
        "`step` alone": (lambda: call_compiled(pairs)[0], partial(in_python, rules.step, named)),
        "`step`, with the checks and numbering of states": (
            partial(_take_compiled, simulated, pairs),
            partial(in_python, PythonSteps(simulator, rules).step, few),
        ),
    }
    for name, (compiled, plain) in rows.items():
        compiled()
        rates = side_by_side(partial(_cpu_rate, compiled), partial(_cpu_rate, plain))
        yield [name, *against(*rates, 20)]


def _compiled_step() -> Iterator[list[str]]:
    yield from _step_alone()
    source = EASY_21.read_text("utf-8")
    Path("refused.py").write_text(source.replace("def draw():", "def draw():\n    assert vars"))
    for model in (rlcli.McEs, rlcli.McPredict):
        compiled, plain, refused = side_by_side(
            partial(_rate, model(env=str(EASY_21), episodes="4M")),
            partial(_rate, model(env=str(EASY_21), episodes="10k", compile=False)),
            partial(_rate, model(env="refused.py", episodes="100k")),
        )
        yield [f"{model.command}, against --no-compile", *against(compiled, plain, 20)]
        yield [f"{model.command}, against only the step in Python", *against(compiled, refused, 20)]


def _gymnasium() -> Iterator[list[str]]:
    classes = runpy.run_path(str(CLASSES))
    cases: list[tuple[str, Callable[[], Any], dict[str, Any]]] = [
        (name, classes[name], {"env": f"{CLASSES}:{name}", "episodes": episodes})
        for name, episodes in (("Windy", 1000), ("Easy21", 150_000), ("Counter", 5000))
    ]
    car = {"env": "MountainCar-v0", "bins": 20, "episodes": 1000}
    cases.append(("MountainCar in bins", partial(gymnasium.make, "MountainCar-v0"), car))
    for name, make, settings in cases:
        ours = partial(_rate, rlcli.Td(**settings, epsilon=1, max_steps=200))
        bare = partial(bare_loop, make, 150_000, time.process_time)
        yield [f"td on {name}", *against(*side_by_side(ours, bare), 0.85)]


def own_problems() -> None:
    """A `step` function compiled and not, and Gymnasium classes."""
    table(["Steps a second, against plain Python", *HEADERS], _compiled_step())
    table(["Steps a second, against a bare loop", *HEADERS], _gymnasium())
