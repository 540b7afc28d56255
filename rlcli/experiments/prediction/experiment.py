"""`mc-predict` and `off-policy` prediction on sampled episodes."""

import copy
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from itertools import takewhile

import numpy as np

from rlcli.algorithms.planning.evaluation import weights_stay_in_range
from rlcli.algorithms.planning.fitted_model import COUNT, NO_COUNTS
from rlcli.algorithms.policies import soften
from rlcli.algorithms.rates import SAMPLE_AVERAGES
from rlcli.arrays import Array, State, joined
from rlcli.config.control_settings import OffPolicyBase
from rlcli.config.settings import McPredict
from rlcli.engine.episodes import Episodes, visit_rule
from rlcli.engine.streams import Purpose, environment_seed
from rlcli.envs.defaults import MAX_STEPS, Defaults
from rlcli.envs.sample import sample_of_steps
from rlcli.errors import InputError
from rlcli.experiments import grid
from rlcli.experiments.experiment import Budget, Experiment, filled, with_defaults
from rlcli.experiments.policy_specs import load_policy
from rlcli.experiments.prediction.blocks import NEGLIGIBLE, SteppedBlocks, TableBlocks
from rlcli.experiments.prediction.estimators import CONSTANT_STEP, ON_POLICY, Estimators, Sums
from rlcli.experiments.prediction.grading import POINT, Exact, PredictionGrader, Run
from rlcli.experiments.problems import (
    compiling_notes,
    resolve,
    steps_in_python,
    stopping_for,
    within_reach,
)
from rlcli.experiments.rollouts import sampled_note, sampled_return
from rlcli.experiments.saved_state import Layout, Slot
from rlcli.experiments.tables import paths_of
from rlcli.grading import bounds
from rlcli.grading.intervals import Bounds
from rlcli.grading.problem import Problem
from rlcli.grading.reference import returns_of
from rlcli.results.result import Result
from rlcli.summaries import PredictionSummary, include

Blocks = TableBlocks | SteppedBlocks
_BEHAVIOR_EPSILON = 0.1
_STEPS_AT_ONCE, _BYTES_AT_ONCE = 2**21, 2**23  # The first is for one run, and the second for all.
# The arrays of a state that hold the `Sums` of its whole blocks, and those with a last, short one.
_WHOLE = "entries", "counts", "even_steps", "odd_steps", "extremes"
_FINAL = "final", *(f"final_{name}" for name in _WHOLE[1:])


def _saved(sums: Sums, names: tuple[str, ...]) -> State:
    arrays = sums.entries, sums.counts, *sums.halves, np.array(sums.extremes)
    return dict(zip(names, arrays, strict=True))


def _state_of(whole_blocks: Sums, sums: Sums) -> State:
    saved = _saved(whole_blocks, _WHOLE) | {"final_counts": np.zeros(3, np.int64)}
    return saved if sums is whole_blocks else saved | _saved(sums, _FINAL)


def _sums_in(state: State, names: tuple[str, ...]) -> Sums:
    entries, counts, even, odd, extremes = names
    low, high = state.get(extremes, (np.inf, -np.inf))
    halves = state.get(even, NO_COUNTS), state.get(odd, NO_COUNTS)
    return Sums(state[entries], state[counts], halves, (low, high))


def _defaults_for(given: McPredict | OffPolicyBase, defaults: Defaults) -> dict[str, object]:
    if isinstance(given, McPredict):
        return {"episodes": defaults.prediction_episodes, "policy": defaults.policy}
    epsilon = None if given.behavior_policy else _BEHAVIOR_EPSILON
    episodes = defaults.off_policy_prediction_episodes or defaults.prediction_episodes
    return {"episodes": episodes, "behavior_epsilon": epsilon}


class Prediction(Experiment):
    """Blocks end at each curve point and at each multiple of a fixed size, and merge in order.

    A total that falls inside a block gives a last, shorter one. It is kept apart, under "final",
    so that an extension can play the whole block in its place.
    """

    settings: McPredict | OffPolicyBase
    blocks: Blocks
    can_replay = True

    def __init__(self, given: McPredict | OffPolicyBase, problem: Problem) -> None:
        settings = with_defaults(
            resolve(given, problem), _defaults_for(given, problem.env.defaults)
        )
        self.problem, self.inputs = problem, dict(problem.inputs)
        self.notes = compiling_notes(problem.env)
        self.jobs = settings.runs
        self.steps_in_python = steps_in_python(problem.env) or not settings.compile
        self.per_decade = grid.points_per_decade(problem.allowed.size)
        step_size: float | str = 0.0
        names: list[str] = []
        if isinstance(settings, McPredict):
            if settings.step_size not in (None, SAMPLE_AVERAGES):
                step_size = filled(settings.step_size)
            target = behavior = self._load(settings.policy, "--policy")
            names.append(CONSTANT_STEP if step_size else ON_POLICY)
        else:
            target = self._load(settings.target_policy, "--target-policy")
            names += settings.estimator
            behavior = self._behavior(settings, target)

        self.within_limit = problem.needs_the_limit(target) or problem.needs_the_limit(behavior)
        exact = (
            Exact.of(problem, target, behavior, self.within_limit) if problem.has_table else None
        )
        in_any_order = problem.has_table and not step_size and settings.max_steps is None
        ratio = np.divide(target, behavior, out=np.zeros(target.shape), where=behavior > 0)
        simple = in_any_order and problem.table.acyclic
        visit = visit_rule(settings.visit, simple and weights_stay_in_range(problem.table, ratio))
        self.estimators = estimators = Estimators(
            names, problem.allowed, target, problem.gamma, visit, settings.compile, step_size, ratio
        )
        self.grader = PredictionGrader(problem.labels, estimators, exact)
        for name, fit in estimators.fits.items():
            if self.within_limit and fit.assumes:
                raise InputError(
                    f"--estimator {name}: these episodes may never end, so their values depend on "
                    "the time left, which the states leave out. Use a lower --gamma, or another."
                )
        if problem.has_table:
            self.blocks = TableBlocks(
                problem, behavior, estimators, settings.max_steps, self.within_limit
            )
            if given.episodes is None:
                fewer = within_reach(filled(settings.episodes), self.blocks.mean_length)
                settings = settings.model_copy(update={"episodes": fewer})
        else:
            settings = with_defaults(settings, {"max_steps": problem.env.time_limit or MAX_STEPS})
            self.blocks = SteppedBlocks(problem, behavior, estimators, filled(settings.max_steps))
        self.settings = settings
        self.episodes, self.seed = filled(settings.episodes), filled(settings.seed)

    def _load(self, spec: str | None, flag: str) -> Array:
        policy = load_policy(filled(spec), flag, self.problem)
        self.inputs |= policy.inputs
        self.notes += [note for note in policy.notes if note not in self.notes]
        return policy.probabilities

    def _behavior(self, settings: OffPolicyBase, target: Array) -> Array:
        problem = self.problem
        if settings.behavior_policy is None:
            return soften(target, problem.allowed, filled(settings.behavior_epsilon))
        behavior = self._load(settings.behavior_policy, "--behavior-policy")
        uncovered = (target > 0) & (behavior == 0)
        if uncovered.any() and problem.has_table:
            uncovered &= problem.reached_by(behavior)[:, None]
        if uncovered.any():
            state, slot = np.argwhere(uncovered)[0]
            raise InputError(
                f"--behavior-policy does not cover the target: in state "
                f"{problem.labels.state_name(state)} it never takes "
                f"'{problem.labels.action_name(state, slot)}'. Use uniform or --behavior-epsilon."
            )
        return behavior

    def in_main_thread(self, job: int) -> bool:
        return not self.settings.compile

    def sample_of_steps(self, steps: int | None = None) -> list[str]:
        return sample_of_steps(self.problem.env, steps)

    def stopping(self) -> AbstractContextManager[None] | None:
        return stopping_for(self.problem.env)

    def size(self, job: int) -> int:
        return self.episodes

    def done(self, job: int, state: State) -> int:
        finished = state["final_counts"][0] == self.episodes
        return int(state["final_counts" if finished else "counts"][0])

    def reached(self, state: State) -> int:
        return int(max(state["counts"][0], state["final_counts"][0]))

    def state_layout(self, job: int, state: State) -> Layout:
        entries, steps = self.estimators.no_sums().entries, Slot(COUNT, (None,), optional=True)
        slots = Slot(entries.dtype, entries.shape), Slot(np.int64, (3,)), steps, steps
        layout = {"curve": Slot(POINT, (None, len(self.estimators.reported)))}
        layout["last"] = Slot(POINT, (len(self.estimators.reported),), optional=True)
        for names in (_WHOLE, _FINAL):
            layout |= zip(names, (*slots, Slot(np.float64, (2,), optional=True)), strict=True)
        return layout | {"final": layout["final"]._replace(optional=True)}

    def _spans(self, first: int) -> Iterator[tuple[int, int, bool]]:
        """Each block from `first` on: its first episode, its episodes, and whether it is whole."""
        total, size = self.episodes, self.blocks.size
        while first < total:
            end = min(grid.next_point(first, self.per_decade), (first // size + 1) * size)
            yield first, min(end, total) - first, end <= total
            first = end

    def _tally(self, blocks: Blocks, run: int, first: int, count: int) -> Sums:
        sums = self.estimators.no_sums()
        blocks.learn(sums, self.seed, run, first, count)
        return sums

    def _episodes(self, run: int, total: int) -> Iterator[Episodes]:
        """The first `total` episodes of a run, played again."""
        blocks = copy.copy(self.blocks)  # A stepped one opens its own environment.
        for first, count, _ in takewhile(lambda span: span[0] < total, self._spans(0)):
            yield blocks.episodes(self.seed, run, first, count)

    def _run(self, run: int, sums: Sums, last: Array | None = None) -> Run:
        return Run(sums, partial(self._episodes, run, int(sums.counts[0])), last)

    def _played(
        self, blocks: Blocks, run: int, first: int, budget: Budget
    ) -> Iterator[tuple[int, int, bool, Future[Sums] | None]]:
        """The blocks of one slice, in order. Spare threads play large ones ahead."""
        deadline = time.perf_counter() + budget.seconds
        splits = budget.threads > 1 and not self.steps_in_python and not self.estimators.step_size
        ahead: deque[tuple[int, int, bool, Future[Sums] | None]] = deque()
        with ThreadPoolExecutor(budget.threads) as pool:
            for start, count, whole in self._spans(first):
                shared = splits and count > blocks.size // 16
                future = pool.submit(self._tally, blocks, run, start, count) if shared else None
                ahead.append((start, count, whole, future))
                while len(ahead) > (3 * budget.threads if splits else 0):
                    yield ahead.popleft()
                if time.perf_counter() > deadline:
                    break
            yield from ahead

    def advance(self, job: int, state: State | None, budget: Budget) -> tuple[State, float]:
        blocks = copy.copy(self.blocks)  # A stepped one opens its own environment.
        sums = whole_blocks = (
            self.estimators.no_sums() if state is None else _sums_in(state, _WHOLE).copy()
        )
        curve = [] if state is None else state["curve"].tolist()
        self.estimators.no_sums().add(self._tally(blocks, job, 0, 0))  # Compile, untimed.

        began, grading = time.perf_counter(), 0.0
        for first, count, whole, future in self._played(blocks, job, int(sums.counts[0]), budget):
            if not whole:
                sums = sums.copy()
            if future is None:
                blocks.learn(sums, self.seed, job, first, count)
            else:
                sums.add(future.result())
            if first + count == grid.next_point(first, self.per_decade):
                paused = time.perf_counter()
                curve.append(self.grader.point(self._run(job, sums)))
                grading += time.perf_counter() - paused if future is None else 0.0
        learning = time.perf_counter() - began - grading
        saved = _state_of(whole_blocks, sums)
        saved["curve"] = np.array(curve, POINT).reshape(-1, len(self.estimators.reported))
        if self.jobs > 1 and sums.counts[0] == self.episodes:
            saved["last"] = np.array(self.grader.point(self._run(job, sums), is_last=True), POINT)
        return saved, learning

    def begin(self, jobs: Sequence[int], budget: Budget) -> tuple[list[State], float]:
        """A run's first blocks are tiny, so those of many runs are played and graded together."""
        blocks, estimators = self.blocks, self.estimators
        if isinstance(blocks, SteppedBlocks) or estimators.fits or self.steps_in_python:
            return super().begin(jobs, budget)
        most = max(1, _STEPS_AT_ONCE / blocks.mean_length)
        spans = np.array([*takewhile(lambda span: span[0] + span[1] <= most, self._spans(0))])
        ends, blank, states = spans[:, :2].sum(axis=1), estimators.no_sums(), len(estimators.target)
        size = blank.entries.nbytes + 8 * states * len(spans) * len(estimators.rules)
        jobs = jobs[: max(1, min(int(4 * most / ends[-1]), _BYTES_AT_ONCE // size))]
        blocks.learn(blank, self.seed, 0, 0, 0)  # Compile, untimed.

        began, whole = time.perf_counter(), spans[:, 2] > 0
        entries = np.zeros((len(jobs), *blank.entries.shape), blank.entries.dtype)
        sums = whole_blocks = Sums(entries, np.zeros((len(jobs), 3), np.int64))
        found = [blocks.learn_each(sums, self.seed, jobs, spans[whole, :2], states)]
        if not whole.all():
            sums = sums.copy()
            found.append(blocks.learn_each(sums, self.seed, jobs, spans[-1:, :2], states))
        learning = time.perf_counter() - began

        points = self.grader.points_after(found[0], ends[whole])
        lasts = (points if whole.all() else self.grader.points_after(found[1], ends[-1:]))[:, -1]
        curves = points[:, np.isin(ends[whole], grid.log_grid(self.per_decade))]
        begun = []
        for row, (curve, last) in enumerate(zip(curves, lasts, strict=True)):
            own = Sums(whole_blocks.entries[row], whole_blocks.counts[row])
            final = own if whole.all() else Sums(sums.entries[row], sums.counts[row])
            begun.append(_state_of(own, final) | {"curve": curve})
            if self.jobs > 1:
                begun[-1]["last"] = last
        return begun, learning

    def replay(self, run: int) -> Iterator[tuple[Array, Array]]:
        for episodes in self._episodes(run, self.episodes):
            steps = episodes.steps
            yield steps[np.argsort(steps["episode"], kind="stable")], episodes.cut

    def _bounds(self, seen: Bounds) -> Bounds:
        """Watching for extremes would slow a table's loop, so a block is played just for them."""
        table, gamma = self.problem.env.table, self.problem.gamma
        found = bounds.of_returns(table, gamma, seen)
        if found.known or table is None:
            return found
        episodes = self.blocks.episodes(self.seed, 0, 0, -(-self.blocks.size // 4))
        return found.including(Bounds(*episodes.extreme_returns(gamma)))

    def result(self, states: list[State]) -> Result:
        settings, problem, target = self.settings, self.problem, self.estimators.target
        runs = [
            self._run(
                run, _sums_in(state, _FINAL if "final" in state else _WHOLE), state.get("last")
            )
            for run, state in enumerate(states)
        ]
        counts = np.array([run.sums.counts for run in runs])
        points = joined(states, "curve").reshape(len(states), *states[0]["curve"].shape)
        findings = self.grader.findings(runs, points, self._bounds)
        returns, notes = returns_of(problem, target)
        cut_share = float(counts[:, 2].mean() / self.episodes)
        if isinstance(self.blocks, SteppedBlocks):
            seed, cap = environment_seed(self.seed, Purpose.ROLLOUTS, 0), filled(settings.max_steps)
            cap = problem.env.time_limit or cap
            mean, interval = sampled_return(problem.env, target, seed, cap)
            returns |= {
                "policy_return": mean,
                "policy_return_interval": interval.listed(),
            }
            notes += [
                f"These are values of the time-limited return: episodes stop at "
                f"{settings.max_steps:,} steps, as {100 * cut_share:.3g}% did.",
                sampled_note(cap),
            ]
        elif self.within_limit:
            notes.append(
                f"Episodes may never end, so these are {findings.summary['reference']}. Only an "
                "episode's first state has that long, so no other has an estimate. Use --start "
                "for another, or 'rlcli solve --policy' for all."
            )
        elif cut_share == 0 and settings.max_steps:
            notes.append(
                f"Only visits in an episode's first {settings.max_steps:,} steps count. Episodes "
                "are still played to their end, so that no return is cut short."
            )
        elif cut_share:
            notes.append(
                f"{100 * cut_share:.3g}% of episodes were cut at {self.blocks.max_steps:,} steps. "
                f"Only visits in the first {self.blocks.horizon:,} count, so what is lost is "
                f"discounted below {NEGLIGIBLE:g}."
            )
        summary: PredictionSummary = {"seed": settings.seed, "episodes": settings.episodes}
        summary["runs"] = settings.runs
        if isinstance(settings, McPredict):
            summary["step_size"] = settings.step_size or SAMPLE_AVERAGES
        include(summary, problem.describe(), findings.summary, returns)
        summary |= {"steps": round(counts[:, 1].mean()), "cut_share": cut_share}
        notes = self.notes + findings.notes + notes
        findings.tables.update(paths_of(problem.env, target))
        return Result.of(
            "prediction", settings.saved(), summary, findings.tables, notes, problem.env.layout
        )
