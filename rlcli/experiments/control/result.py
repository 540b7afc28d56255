"""The tables and summary of a finished control experiment."""

import numpy as np

from rlcli.algorithms import parts, policies
from rlcli.arrays import Array, Columns, State, joined
from rlcli.config.control_settings import Control
from rlcli.engine.grades import mean_where_known
from rlcli.engine.tally import Estimate
from rlcli.experiments import tables
from rlcli.experiments.control import fitted
from rlcli.experiments.control.grading import ControlGrader
from rlcli.experiments.rollouts import sampled_note
from rlcli.grading import bounds
from rlcli.grading.intervals import Bounds, Interval
from rlcli.grading.reference import NEVER_ENDS
from rlcli.grading.statistics import bands, summarise
from rlcli.results.result import NO_REWARD, Result
from rlcli.summaries import ControlSummary, LearnerSummary, include

_CUT = {
    "bootstrap": ". They bootstrap from where they stopped",
    "partial": ". They teach their partial return",
    "skip": ". They were skipped, which favours short episodes",
    None: ", or left unfinished",
}
_PER_EPISODE = {
    "earned": "online_return",
    "steps": "episode_steps",
    "wrong_actions": "wrong_actions",
}
_Q_UNUSED = "Rewards were seen, but every value in q is 0. It is q that is graded."


def _state_values(q: Estimate, actions: Array, allowed: Array, epsilon: float) -> Estimate:
    """Each run's values under the ε-soft form of `actions`, over the actions that it tried."""
    policy = policies.soften(policies.deterministic_policy(actions, allowed), allowed, epsilon)
    value = mean_where_known(q.value, policy)
    weights = np.where(np.isnan(q.value[0]), 0, policy)
    with np.errstate(all="ignore"):
        squares = (weights / weights.sum(axis=1, keepdims=True)) ** 2
        stderr = np.sqrt(policies.average_under(squares, q.stderr**2))
        ess = 1 / policies.average_under(squares, 1 / q.ess)
    return Estimate(value, np.where(np.isnan(value[0]), np.nan, stderr), q.visits.sum(axis=1), ess)


def _curves(
    grader: ControlGrader, states: list[State], finals: Array
) -> tuple[dict[str, Columns], dict[str, Bounds]]:
    """With the bounds of each grade at its end, so that the summary has the same intervals."""
    points = joined(states, "curve").reshape(len(states), -1)
    if not points.size or points["episodes"][0, -1] != finals["episodes"][0]:
        points = np.append(points, np.zeros((len(states), 1), grader.point_type), axis=1)
    episodes = np.append(points["episodes"][0, :-1], finals["episodes"][0])
    for name in grader.point_type.names or ():
        points[name][:, -1] = finals[name]
    curve, at_end = {"episodes": episodes}, {}
    for name in (metric.name for metric in grader.metrics):
        low, high, known = recent = bounds.of_curve(episodes, points[name])
        at_end[name] = Bounds(np.take(low, -1), np.take(high, -1), known)
        if name in grader.on_curve:
            curve |= bands(name, points[name], bounds=recent)
    online = {
        name: np.diff(points[total], prepend=0) / np.diff(episodes, prepend=0)
        for total, name in _PER_EPISODE.items()
        if total == "earned" or total in grader.counted
    }
    if (solved := grader.problem.best_returns["solved_return"]) is not None:
        low, high, known = at_end["policy_return"]
        at_end["loss"] = Bounds(solved - high, solved - low, known)
    each = {name: points[name] for name in grader.on_curve} | online
    for name, per_episode in online.items():
        curve |= bands(name, per_episode)
    return {"curve": curve, **tables.run_curves(episodes, each)}, at_end


def _per_run(grader: ControlGrader, states: list[State], finals: Array) -> Columns:
    progress = joined(states, "progress")
    solved = grader.problem.best_returns["solved_return"]
    runs = {"policy_return": finals["policy_return"]}
    runs["loss"] = (np.nan if solved is None else solved) - finals["policy_return"]
    for metric in grader.metrics:
        found = finals[metric.name]
        is_whole = metric.is_count and np.isfinite(found).all()
        runs[metric.name] = found.astype(int) if is_whole else found
    runs |= {
        "online_return": progress["earned"] / progress["episodes"],
        "cut_share": progress["cut"] / progress["episodes"],
        "steps": progress["steps"],
    }
    if all("sampled" in state for state in states):
        runs["fitted_return"] = np.array([state["sampled"]["mean"][1] for state in states])
    if not grader.setup.signature.has(parts.ExploringStarts, parts.Behavior):
        runs["soft_policy_return"] = finals["soft_policy_return"]
    return runs


def _notes(grader: ControlGrader, runs: Columns, q: Estimate) -> list[str]:
    setup, problem, notes = grader.setup, grader.problem, []
    if np.isnan(q.value).all():
        cause = (
            "no episode ended within --max-steps" if runs["steps"].any() else "no step was taken"
        )
        notes.append(f"Nothing was learnt: {cause}.")
    elif not np.nan_to_num(q.value).any():
        notes.append(_Q_UNUSED if runs["online_return"].any() else NO_REWARD)
    if cut := runs["cut_share"].mean():
        treatment = _CUT["partial" if setup.limit_ends else setup.signature.cut]
        notes.append(
            f"{100 * cut:.3g}% of episodes were cut at {setup.max_steps:,} steps{treatment}."
        )
    if setup.signature.has(parts.WeightedReturns) and 3 * q.visits.sum() < runs["steps"].sum():
        notes.append(
            f"Importance sampling learnt from only {q.visits.sum() / runs['steps'].sum():.1%} of "
            "the steps: episodes' greedy tails. --estimator tree-backup learns from them all."
        )
    if endless := np.isnan(runs["policy_return"]).sum():
        count = len(runs["policy_return"])
        notes.append(NEVER_ENDS + (f" ({endless} of {count} runs.)" if count > 1 else ""))
    if not problem.has_table:
        notes.append(sampled_note(problem.env.time_limit or setup.max_steps))
    return [*notes, *problem.time_limit_notes]


def control_result(
    settings: Control,
    grader: ControlGrader,
    states: list[State],
    about: LearnerSummary,
    remarks: list[str],
) -> Result:
    problem, reference, labels = grader.problem, grader.reference, grader.problem.labels
    finals = joined(states, "final")
    per_run = grader.estimates(states)
    likely = tables.likely_returns(per_run._replace(value=per_run.value[0]))
    returns = bounds.of_returns(problem.env.table, problem.gamma, likely)
    q = tables.pool(per_run, returns)
    actions = policies.greedy_actions(q.value, grader.preferred(states[0]))
    epsilon = reference.epsilon if reference else 0.0
    values = tables.pool(_state_values(per_run, actions, problem.allowed, epsilon), returns)
    curves, at_end = _curves(grader, states, finals)
    runs = _per_run(grader, states, finals)

    summary: ControlSummary = {
        "seed": settings.seed,
        "episodes": settings.episodes,
        "runs": settings.runs,
    }
    include(summary, about, problem.describe(), summarise(runs, at_end), problem.best_returns)
    summary |= {"reference": reference.name if reference else None, "rmse_of": "action_values"}
    found = {
        "values": tables.value_table(labels, values, reference.values if reference else None),
        "action_values": tables.action_value_table(
            labels, q, reference.action_values if reference else None
        ),
        "policy": tables.greedy_table(labels, actions),
        **curves,
        "runs": {"run": np.arange(len(states))} | runs,
    }
    if reference is not None:
        found["mistakes"] = reference.greedy_mistakes(actions)
        if epsilon:
            include(summary, reference.soft_optimum())
    elif len(states) == 1 and not problem.has_table:
        summary["policy_return_interval"] = Interval(*finals["policy_return_interval"][0]).listed()
    if problem.env.trace is not None:
        found["trajectories"] = problem.env.trace(actions)
    notes = _notes(grader, runs, q) + remarks
    if "fitted_return" in runs:
        first = states[0]
        if len(states) == 1:
            summary["fitted_return_interval"] = Interval(*first["sampled"]["interval"][1]).listed()
        best = grader.in_order(first, first["fitted_actions"])
        found["fitted_policy"] = tables.greedy_table(labels, best)
        notes = [*fitted.verdict(summary, runs, states), *notes]
    return Result.of("control", settings.saved(), summary, found, notes, problem.env.layout)
