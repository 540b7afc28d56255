"""From settings to the problem that they name, and the defaults that come from it."""

import json
from contextlib import AbstractContextManager
from typing import TypeVar

from rlcli import limits
from rlcli.config.bins import parse_bins, parse_bounds
from rlcli.config.settings import BLACKJACK, Learning, McPredict, OnEnvironment
from rlcli.envs.axes import Reading
from rlcli.envs.defaults import MOST_STEPS
from rlcli.envs.environment import Environment
from rlcli.envs.registry import load_environment
from rlcli.errors import InputError
from rlcli.experiments.experiment import fresh_seed, with_defaults
from rlcli.experiments.grid import log_grid
from rlcli.grading.problem import Problem
from rlcli.waits import waiting

Given = TypeVar("Given", bound=OnEnvironment)


def resolve(settings: Given, problem: Problem) -> Given:
    """`settings` with the environment, the discount and the seed filled in."""
    if isinstance(settings, Learning):
        pairs = settings.runs * problem.allowed.size
        fix = "Use fewer --runs."
        limits.require_within(pairs, limits.RUNS_TIMES_PAIRS, "Runs × states × actions", fix)
    defaults = {"env": BLACKJACK, "gamma": problem.gamma, "seed": fresh_seed()}
    return with_defaults(settings, defaults)


def within_reach(episodes: int, mean_length: float) -> int:
    """A default count of episodes, lowered if they are very long."""
    fitting = (each for each in log_grid(per_decade=3) if each * mean_length <= 1.01 * MOST_STEPS)
    return min(episodes, max(fitting, default=1))


def steps_in_python(env: Environment) -> bool:
    if env.simulator is None:
        return env.table is None
    from rlcli.engine.simulation import is_compiled

    return not is_compiled(env.simulator)


def compiling_notes(env: Environment) -> list[str]:
    if env.simulator is None or not env.simulator.may_compile or not steps_in_python(env):
        return []
    from rlcli.engine.simulation import compiled

    return [
        f"{env.name} ran as plain Python, which is far slower, since Numba cannot compile "
        f"{compiled(env.simulator).obstacle}"
    ]


def stopping_for(env: Environment) -> AbstractContextManager[None] | None:
    """A compiled `step` may have a loop that never ends."""
    if env.simulator is None:
        return None
    from rlcli.engine.stopping import stopping_loops

    return stopping_loops()


def _reading(settings: OnEnvironment) -> Reading:
    given = settings.model_dump() | getattr(settings, "option", {})
    follows_a_policy = (
        isinstance(settings, McPredict)
        or any(given.get(name) for name in ("policy", "target_policy"))
        or given.get("behavior_policy") not in (None, "uniform")
    )
    return Reading(
        parse_bins(settings.bins) if settings.bins else None,
        parse_bounds(settings.bounds) if settings.bounds else None,
        settings.action_masks,
        lists_states=follows_a_policy and isinstance(settings, Learning),
    )


class Problems:
    """The problems of one launch, so that a sweep's variants share them."""

    def __init__(self) -> None:
        self._environments: dict[str, Environment] = {}
        self._problems: dict[tuple[str, float], Problem] = {}

    def get(self, settings: OnEnvironment) -> Problem:
        recipe = (settings.env or BLACKJACK, settings.env_arg, settings.start, _reading(settings))
        try:
            key = json.dumps(recipe, allow_nan=False)
        except (TypeError, ValueError):
            raise InputError("--env-arg: use text, finite numbers, lists and mappings.") from None
        if key not in self._environments:
            with waiting("Loading the problem"):
                self._environments[key] = load_environment(*recipe)
        env = self._environments[key]
        if recipe[-1].lists_states and env.discovery and env.discovery.grid:
            raise InputError(
                f"--env {env.name}: to follow a given policy, its states must be listed, but with "
                f"its actions they pass the limit of {limits.PAIRS:,}. Use fewer --bins, or wrap "
                "it so that it shows less."
            )
        if env.simulator and not getattr(settings, "compile", True):
            key, env = f"{key} uncompiled", env.uncompiled()
        gamma = env.gamma if settings.gamma is None else settings.gamma
        if (key, gamma) not in self._problems:
            self._problems[key, gamma] = Problem(env, gamma)
        return self._problems[key, gamma]
