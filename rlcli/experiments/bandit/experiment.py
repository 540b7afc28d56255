"""`bandit`: agents on the same arms and the same noise, ranked by regret."""

import time
from contextlib import AbstractContextManager
from functools import partial
from itertools import pairwise

import numpy as np

from rlcli import limits
from rlcli.arrays import State
from rlcli.config.bandit_settings import Bandit
from rlcli.experiments.bandit.agent import Entrant, entrant
from rlcli.experiments.bandit.arm_set import arms_of
from rlcli.experiments.bandit.result import bandit_result
from rlcli.experiments.bandit.run import BuiltIn
from rlcli.experiments.bandit.setup import Game
from rlcli.experiments.bandit.share import Share
from rlcli.experiments.experiment import Budget, Experiment, fresh_seed
from rlcli.experiments.saved_state import Layout, PlayAgainError
from rlcli.results.result import Result

_SHARES = 16  # fixed, so that sums over runs are added in one order whatever --jobs is


class Bandits(Experiment):
    settings: Bandit
    unit = "pulls"

    def __init__(self, given: Bandit) -> None:
        runs, fix = given.runs, "Use fewer."
        arms, self.inputs, self.notes = arms_of(given)
        for what, size, limit in (
            ("Agents × runs", runs, limits.AGENTS_TIMES_RUNS),
            ("Agents × arms", len(arms.means), limits.AGENTS_TIMES_ARMS),
        ):
            limits.require_within(len(given.agent) * size, limit, what, fix)
        seed = fresh_seed() if given.seed is None else given.seed
        self.game = Game(arms, given.steps, given.batch, seed)
        self.agents = [entrant(agent, self.game, given.compile) for agent in given.agent]
        kept = sum(agent.setup.history for agent in self.agents)
        what = "The batch and the window, summed over agents"
        limits.require_within(kept, 5 * limits.REWARDS_KEPT, what, fix)
        texts = [agent.text for agent in self.agents]
        self.settings = given.model_copy(update={"agent": texts, "seed": seed})

        count = min(runs, _SHARES, max(2, runs // 64))
        edges = [runs * index // count for index in range(count + 1)]
        self.shares = [
            Share(agent.setup, first, end - first)
            for agent in self.agents
            for first, end in pairwise(edges)
        ]
        self.jobs, self.shares_each = len(self.shares), count
        for agent, share in zip(self.agents, self.shares[::count], strict=True):
            self.inputs |= agent.inputs
            if agent.code.compiled and not isinstance(agent.code, BuiltIn):
                agent.code.compile_by(partial(agent.code.open, share, None))
                self.notes += agent.code.remarks(agent.label)
        self.steps_in_python = not all(agent.code.compiled for agent in self.agents)

    def _agent(self, job: int) -> Entrant:
        return self.agents[job // self.shares_each]

    def size(self, job: int) -> int:
        return self.shares[job].runs * self.settings.steps

    def done(self, job: int, state: State) -> int:
        return self.shares[job].done(state)

    def reached(self, state: State) -> int:
        return 0  # A lower total starts again.

    def state_layout(self, job: int, state: State) -> Layout:
        return self.shares[job].state_layout(state, not isinstance(self._agent(job).code, BuiltIn))

    def in_main_thread(self, job: int) -> bool:
        return not self._agent(job).code.compiled

    def stopping(self) -> AbstractContextManager[None] | None:
        return next(filter(None, (agent.code.stopping() for agent in self.agents)), None)

    def advance(self, job: int, state: State | None, budget: Budget) -> tuple[State, float]:
        saved = state if state is not None and self.done(job, state) else None
        try:
            return self._advance(job, saved, budget.seconds)
        except PlayAgainError:
            return self._advance(job, saved, budget.seconds)

    def _advance(self, job: int, saved: State | None, seconds: float) -> tuple[State, float]:
        run = self._agent(job).code.open(self.shares[job], saved)
        began, end = time.perf_counter(), run.end
        while run.position < end and time.perf_counter() < began + seconds:
            run.play_towards(end)
            run.require_sound()
            run.close_finished_group()
        return run.snapshot(), time.perf_counter() - began

    def keeps_checkpoint(self) -> bool:
        """Short experiments play again in less time than their megabytes of sums are worth."""
        long = self.settings.steps * self.settings.runs >= 20_000_000
        return long and any(share.can_go_on for share in self.shares)

    def _judged(self, job: int, state: State) -> State:
        """Format 1 did not note which arm a run named. For those still in memory we can tell."""
        if not np.isnan(state["outcomes"][-1, -1]):
            return state
        run = self._agent(job).code.open(self.shares[job], state)
        run.judge_group()
        return run.state

    def result(self, states: list[State]) -> Result:
        states, count = [self._judged(*each) for each in enumerate(states)], self.shares_each
        by_agent = [states[first : first + count] for first in range(0, self.jobs, count)]
        return bandit_result(self.settings, self.game.arms, self.agents, by_agent, self.notes)
