"""Grading a run whose dynamics are hidden, against the best policy of a model of its steps.

Both policies play fresh episodes, in blocks, so that the work can be watched and stopped.
"""

import time
from contextlib import suppress

import numpy as np

from rlcli.algorithms.planning import evaluation, solver
from rlcli.algorithms.planning.fitted_model import fit_table, times_tried
from rlcli.algorithms.policies import deterministic_policy, greedy_actions
from rlcli.arrays import Array, Columns, State
from rlcli.engine.streams import Purpose, environment_seed
from rlcli.envs.met_states import MetStates
from rlcli.errors import InputError
from rlcli.experiments import rollouts
from rlcli.experiments.control.grading import ControlGrader
from rlcli.experiments.control.stepped import met_in
from rlcli.experiments.players import ExploringPlayer, Player, player_for
from rlcli.experiments.saved_state import Layout, Slot
from rlcli.grading.statistics import mean_return
from rlcli.summaries import ControlSummary

_BLOCKS = 20  # for each policy
EPISODES_PER_BLOCK = 10
"""What a block counts for in the progress bar. It has at least so many."""
WORK = 2 * _BLOCKS * EPISODES_PER_BLOCK
_PLAN = np.dtype([("after", "i8"), ("blocks", "i8"), ("episodes", "i8")])
_SAMPLED = np.dtype([("mean", "f8"), ("interval", "f8", 2)])
LAYOUT: Layout = {
    "fitted_actions": Slot(np.int64, (None,), optional=True),
    "sampled": Slot(_SAMPLED, (2,), optional=True),  # the learner's policy, and the model's
    "rollout_plan": Slot(_PLAN, (1,), optional=True),
    "rollout_place": Slot(np.int64, (None,), optional=True),
    "rollout_returns": Slot(np.float64, (None,), optional=True),
}


def best_actions(counts: Array, allowed: Array, gamma: float, max_steps: int) -> Array:
    """Of the model that `counts` give. An action that was never tried is never chosen."""
    pair, following = counts["pair"], counts["next_state"]
    if ((pair < 0) | (pair >= allowed.size) | (following < -1) | (following >= len(allowed))).any():
        raise InputError("The checkpoint's counts of steps are damaged. Rerun.")
    means = counts["rewards"] / counts["count"]

    def action_values(gamma: float) -> Array:
        horizon = 1 / (1 - gamma) if gamma < 1 else max_steps
        table = fit_table(counts, allowed, untried_reward=means.min(initial=0) * horizon)
        return solver.solve(table, gamma).action_values

    tried, q = times_tried(counts, allowed) > 0, None
    with suppress(evaluation.NoValueError):
        q = action_values(gamma)
    if q is None or np.isnan(q[tried]).any():  # Undiscounted, a loop in the model may never end.
        q = action_values(1 - 1 / max(max_steps, 2))
    return greedy_actions(np.where(tried, q, np.nan))


def work_done(state: State, episodes: int) -> int:
    """Towards WORK, for a run of so many `episodes`."""
    after, blocks, _ = state["rollout_plan"].item() if "rollout_plan" in state else (0, 0, 0)
    return blocks * EPISODES_PER_BLOCK if after == episodes else 0


def _player(grader: ControlGrader, state: State, actions: Array) -> Player:
    env, policy = grader.setup.env, deterministic_policy(actions, grader.problem.allowed)
    cap = env.time_limit or grader.setup.max_steps
    if env.discovery is None:
        return player_for(env, policy, cap)
    met = MetStates(env.discovery, env.labels).restore(met_in(state))
    return ExploringPlayer(env, policy, cap, met)


def play_on(grader: ControlGrader, state: State, run: int, deadline: float) -> None:
    """Play a block or more, and put "final" in `state` after the last."""
    setup, learnt = grader.setup, int(state["progress"]["episodes"][0])
    if not work_done(state, learnt):
        counts, allowed = state["step_counts"], grader.problem.allowed
        state["fitted_actions"] = best_actions(counts, allowed, setup.gamma, setup.max_steps)
        state["rollout_plan"] = np.array([(learnt, 0, 0)], _PLAN)
        state["sampled"] = np.zeros(2, _SAMPLED)
    plan = state["rollout_plan"] = state["rollout_plan"].copy()
    which, first = divmod(int(plan["blocks"][0]), _BLOCKS)
    player = _player(grader, state, state["fitted_actions"] if which else grader.actions(state))
    seed = environment_seed(setup.seed, Purpose.ROLLOUTS, run)
    if first == 0:
        plan["episodes"] = rollouts.episodes_to_play(player, seed)
        state["rollout_returns"], state["rollout_place"] = np.zeros(0), np.zeros(2, np.int64)
    player.begin(seed, state["rollout_place"].tolist())

    returns = state["rollout_returns"]
    for block in range(first + 1, _BLOCKS + 1):
        steps, _ = player.go_on(int(plan["episodes"][0]) * block // _BLOCKS - len(returns))
        returns = np.append(returns, rollouts.returns_in(steps))
        plan["blocks"] += 1
        if time.perf_counter() > deadline:
            break
    state["rollout_returns"], state["rollout_place"] = returns, np.array(player.place)
    if len(returns) < plan["episodes"][0]:
        return
    sampled = state["sampled"] = state["sampled"].copy()
    sampled[which] = mean_return(returns)
    state["rollout_returns"] = returns[:0]
    if which:
        final = state["final"] = grader.finals([state])
        final["policy_return"], final["policy_return_interval"] = sampled[0].item()


def verdict(summary: ControlSummary, runs: Columns, states: list[State]) -> list[str]:
    """What the model's policy says of the learner's. It is a floor on the best, and no more."""
    own, models = summary["policy_return_interval"], summary["fitted_return_interval"]
    gain = float((runs["fitted_return"] - runs["policy_return"]).mean())
    policy = "the best policy of a model fitted to its steps (fitted_policy.csv)"
    if own and models and models[0] > own[1]:
        notes = [f"The learner left return on the table: {policy} earns {gain:.3g} more."]
    else:
        notes = [f"The learner was not clearly beaten by {policy}. A better one may still exist."]
    counted = int(sum(state["step_counts"]["count"].sum() for state in states))
    if counted < runs["steps"].sum():
        notes.append(f"The model saw only {counted:,} of the {runs['steps'].sum():,} steps.")
    return notes
