"""One agent's share of the runs, which is a job: the arrays of its state, and how far it is."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from rlcli.algorithms.bandits import parts
from rlcli.algorithms.bandits.policy import Fact
from rlcli.arrays import Array, State
from rlcli.engine.action_values import new_states
from rlcli.engine.bandit_parts import NOTES
from rlcli.engine.bandit_runs import (
    BEST,
    CURVES,
    NOISE_AHEAD,
    PULL,
    TOTALS,
    draw_beta_means,
    draw_gaussian_means,
    run_streams,
)
from rlcli.engine.bandit_verdicts import OUTCOMES
from rlcli.engine.streams import Purpose
from rlcli.experiments.bandit.setup import Setup
from rlcli.experiments.grid import log_grid
from rlcli.experiments.saved_state import MEMORY, Layout, Slot, has_lost_its_memory, layout_of
from rlcli.user_code.global_random import TWISTER

EVERY_STEP = 10_000
ARMS_DRAWN = 10
_GROUP_RUNS, _GROUP_ARMS, _GROUP_HISTORY = 250, 8192, 100_000


def on_grid(step: int) -> bool:
    return step <= EVERY_STEP or len(str(step).rstrip("0")) <= 3


@cache
def curve_steps(total: int) -> Array:
    """0, each step up to EVERY_STEP, then those with three significant digits, and `total`."""
    thinned = [np.arange(100, 1000) * 10**power for power in range(2, len(str(total)))]
    steps = np.concatenate([np.arange(min(total, EVERY_STEP)), *thinned])
    return np.append(steps[steps < total], total)


@cache
def snapshot_rows(total: int) -> Array:
    """For each curve point, its row among the log-spaced ones that record the estimates."""
    chosen = np.isin(curve_steps(total), log_grid())
    return np.where(chosen, np.cumsum(chosen) - 1, -1)


def _resized(array: Array, kept: int, length: int) -> Array:
    resized = np.zeros((length, *array.shape[1:]), array.dtype)
    resized[:kept] = array[:kept]
    return resized


@dataclass(frozen=True)
class Share:
    """Its runs are played a group at a time. A state holds the sums so far, and one group."""

    setup: Setup
    first_run: int
    runs: int

    @property
    def steps(self) -> int:
        return self.setup.game.steps

    @property
    def group_size(self) -> int:
        """Runs played side by side: enough to overlap, and few enough to stay in the cache."""
        arms, history = len(self.setup.game.arms.means), self.setup.history or 1
        most = min(_GROUP_RUNS, _GROUP_ARMS // arms, _GROUP_HISTORY // history)
        return min(self.runs, max(1, most))

    @property
    def can_go_on(self) -> bool:
        """To a higher total: if its runs are all in memory, and the policy is not told it."""
        return self.group_size == self.runs and not self.setup.signature.has(Fact.STEPS)

    def done(self, state: State) -> int:
        """The pulls that need not be made again."""
        total, runs_done, step = map(int, state["position"])
        if (total, runs_done) == (self.steps, self.runs):
            return total * self.runs
        if has_lost_its_memory(state):
            return 0
        if total == self.steps:
            return runs_done * total + step * len(state["states"])
        return (total if runs_done else step) * self.runs * (total < self.steps and self.can_go_on)

    def _first_sums(self, total: int) -> State:
        rows, arms = snapshot_rows(total), len(self.setup.game.arms.means)
        return {
            "position": np.array([total, 0, 0]),  # then the runs finished, and the group's step
            "points": np.zeros((len(rows), len(CURVES), 2)),
            "estimates": np.zeros((rows.max() + 1, min(arms, ARMS_DRAWN), 3)),
            "outcomes": np.zeros((self.runs, len(OUTCOMES))),
            "arm_sums": np.zeros((4, arms)),
        }

    def opening_state(self, saved: State | None) -> State:
        """A copy of `saved`, with room for the present total, or else a new state."""
        if saved is None:
            return self._first_sums(self.steps) | self.new_group(0)
        # The outcomes of millions of runs are not copied. Only rows that `saved` has yet to
        # reach are written, and they get the same each time.
        state = self._blanks(len(saved["states"]))
        state |= {name: own if name == "outcomes" else own.copy() for name, own in saved.items()}
        if (old_total := int(state["position"][0])) != self.steps:
            fresh = self._first_sums(self.steps)
            kept = len(curve_steps(old_total)) - (not on_grid(old_total))
            fresh["points"] = _resized(state["points"], kept, len(fresh["points"]))
            old = state["estimates"]
            fresh["estimates"] = _resized(old, len(old), len(fresh["estimates"]))
            fresh["position"][2] = self.done(saved) // self.runs
            state |= fresh
        return state

    def _blanks(self, runs: int) -> State:
        """The arrays that the policy's parts and options call for, as a run begins."""
        setup, shape = self.setup, (runs, len(self.setup.game.arms.means))
        takes = setup.signature.takes
        blanks = {f"own.{name}": np.zeros(shape) for name in takes if takes[name] == parts.PerArm}
        if setup.signature.has(parts.Softmax):
            blanks["weights"] = np.zeros(shape)
        if setup.signature.has(parts.Leaderboard):
            blanks["scores"] = np.full(shape, np.inf)
        if setup.history:
            blanks |= {"history": np.zeros((setup.history, runs), PULL)}
            blanks |= {"all_pulls": np.zeros(shape)}
        return blanks | {"notes": np.zeros(runs, NOTES)}

    def new_group(self, runs_done: int) -> State:
        game, arms = self.setup.game, self.setup.game.arms
        first, count = self.first_run + runs_done, min(self.group_size, self.runs - runs_done)
        means, group = np.tile(arms.means, (count, 1)), self._blanks(count)
        if arms.drawn_anew:
            streams = run_streams(game.seed, Purpose.ARM_MEANS, first, count)
            if arms.prior is None:
                draw_gaussian_means(means, arms.spread, streams)
            else:
                draw_beta_means(means, *arms.prior, streams)
            means = -np.sort(-means)  # so that "arm 0" is the best one in every run
            if self.setup.shuffled:
                order = np.zeros(means.shape)
                draw_gaussian_means(order, 1.0, streams)
                group["ranks"] = order.argsort(axis=1)
        totals = np.zeros((len(TOTALS), count))
        totals[BEST] = means[:, 0] if arms.drawn_anew else arms.means.max()
        choices = run_streams(game.seed, Purpose.LEARNING, first, count)
        # All arms are tied at first. A word of each run's stream breaks the tie.
        width = len(arms.means)
        favourites = choices["counter"] % np.uint64(width)
        return group | {
            "totals": totals,
            "means": means,
            "values": np.full(means.shape, self.setup.initial),
            "pulls": np.zeros(means.shape),
            "noise": np.zeros((NOISE_AHEAD, count)),
            "states": new_states(np.full(count, width), width, favourites),
            "choice_streams": choices,
            "noise_streams": run_streams(game.seed, Purpose.REWARD_NOISE, first, count),
            "drift_streams": run_streams(game.seed, Purpose.DRIFT, first, count * bool(arms.drift)),
        }

    def state_layout(self, state: State, is_a_users: bool) -> Layout:
        """Sizes follow from the total that `state` was saved at, and the group then in play."""
        position = Slot(np.int64, (3,))
        if "position" not in state or not position.fits(state["position"]):
            return {"position": position}
        total, runs_done, _ = state["position"].tolist()
        group = self.new_group(min(runs_done, self.runs - 1) // self.group_size * self.group_size)
        layout = layout_of(self._first_sums(total) | group)
        if "weights" in layout:  # Format 1 kept none. Each draw fills them anew.
            layout["weights"] = layout["weights"]._replace(optional=True)
        if is_a_users:
            layout |= {"twisters": Slot(TWISTER, (2,)), MEMORY: Slot(np.uint8, (0,), True)}
        return layout
