"""The arrays of one run, and the environment and the table that are built around them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rlcli.algorithms import parts
from rlcli.algorithms.options import StartOptions
from rlcli.arrays import Array, State, aligned_copy
from rlcli.engine import q_tables
from rlcli.engine.action_values import STATE, ActionValues, new_states, new_trials
from rlcli.engine.driver import CURSOR, PROGRESS, Run, Switches
from rlcli.engine.environments import Environment, TableEnvironment
from rlcli.engine.episodes import EVERY
from rlcli.engine.exploring_starts import WITH_STARTS
from rlcli.engine.large_tables import LARGE_BYTES, MOST_DEBTS, LargeTableEnvironment
from rlcli.engine.objects import by_reference
from rlcli.engine.sampler import UPCOMING, World, draw_ahead
from rlcli.engine.seeding import new_streams
from rlcli.engine.streams import STREAM, Purpose, seed_sequence
from rlcli.engine.tally import COUNTED, ENTRY, SAMPLED
from rlcli.engine.trajectory import TAKEN, Trajectory
from rlcli.envs.met_states import Menu, MetStates, within_menu
from rlcli.experiments.control.setup import Setup
from rlcli.experiments.control.stepped import link_to

_COUNT = np.dtype([("visits", "f8")], align=True)


def kind_of_table(setup: Setup) -> tuple[type[q_tables.QTable], np.dtype] | None:
    """The class and the entries of `q`, unless it is a plain array."""
    if setup.signature.has(parts.WeightedReturns):
        return q_tables.WeightingTable, ENTRY
    if setup.signature.has(parts.AveragedReturns):
        is_every = setup.visit == EVERY
        return (q_tables.EveryVisitTable, ENTRY) if is_every else (q_tables.AveragingTable, SAMPLED)
    return (q_tables.QTable, COUNTED) if setup.signature.has(parts.ActionValues) else None


class Kit:
    """Each array that a part needs is taken from `state`, or made and put there if the run is new.

    Tables have a last row for the state after termination.
    """

    def __init__(self, setup: Setup, run: int, state: State, switches: Switches) -> None:
        self.setup, self.state = setup, state
        allowed = setup.allowed
        self.choices = np.append(allowed.sum(axis=1), 1)
        self.shape = len(self.choices), allowed.shape[1]
        self.pairs = allowed.size
        self.stream = by_reference(self.array("streams", lambda: np.zeros(1, STREAM)))
        self.cursor = by_reference(np.zeros(1, CURSOR))
        sizes = {"width": self.shape[1], "terminal": len(allowed)}
        for name, value in (switches._asdict() | sizes).items():
            self.cursor[name] = value
        progress = by_reference(self.array("progress", lambda: np.zeros(1, PROGRESS)))
        self.run = Run(progress, self.stream, self.cursor, setup.schedule)
        self.link = link_to(setup, run, state) if setup.sampler is None else None
        self.fixed_policy = np.zeros(0) if setup.behavior is None else setup.behavior.ravel()
        if self.link and self.link.met and self.link.met.discovery.masks:
            self._follow(self.link.met)
        # These two are built whatever the learner takes: they are what is graded and counted.
        self.q = self._q()
        self.env = self._environment()

    def array(self, name: str, make: Callable[[], Array]) -> Array:
        if name not in self.state:
            self.state[name] = aligned_copy(make())
        return self.state[name]

    def _follow(self, met: MetStates) -> None:
        """Learn each state's actions as it is met. Until then it is taken to have them all."""
        behavior, width = self.setup.behavior, self.shape[1]
        if behavior is not None:
            self.fixed_policy = np.zeros(self.setup.allowed.size)

        def narrow(state: int, key: Any, menu: Menu) -> None:
            self.choices[state] = count = len(menu)
            if behavior is not None:
                self.fixed_policy[state * width :][:count] = within_menu(behavior[key], menu)
            for name, array in self.state.items() if count < width else ():
                if name == "q":
                    array[state, count:] = -np.inf
                elif array.dtype == STATE:
                    array["choices"][state] = count
                    array["greedy"][state] %= count

        met.on_new = narrow
        for (key, menu), state in met.numbers.items():
            narrow(state, key, menu)

    def draw_beginnings(self, runs: Sequence[int], stacked: State) -> None:
        """All that is random in new runs, whose arrays each have a first axis for them."""
        setup, choices = self.setup, self.choices[:-1]
        tables = {name: each["greedy"] for name, each in stacked.items() if each.dtype == STATE}
        # NumPy draws the same either way, and far sooner if there is one bound for all.
        bounds = choices[0] if (choices == choices[0]).all() else choices
        stacked["streams"][:] = new_streams(setup.seed, Purpose.LEARNING, runs, [0])
        for row, run in enumerate(runs):
            draws = np.random.default_rng(seed_sequence(setup.seed, Purpose.LEARNING, run, 0, 0))
            for name in stacked:
                if name in tables:
                    tables[name][row, :-1] = draws.integers(bounds, size=len(choices))
                elif name == "next_start" and setup.starts is not None:
                    stacked[name][row] = setup.starts[draws.permutation(len(setup.starts))[0]]
        if setup.sampler is not None:
            draw_ahead(setup.sampler, stacked["upcoming"], stacked["streams"])

    def _q(self) -> q_tables.QTable | Array | None:
        signature, (states, width) = self.setup.signature, self.shape
        if kept := kind_of_table(self.setup):
            kind, entry = kept
            return kind(self.table("", entry), self.cursor, self.stream)
        predicts = signature.has(parts.StateValues)
        self.array("pairs", lambda: np.zeros(0 if predicts else states * width, _COUNT))
        exists = np.arange(width) < self._shown[:, None]
        return None if predicts else self.array("q", lambda: np.where(exists, 0.0, -np.inf))

    def table(self, prefix: str, entry: np.dtype) -> ActionValues:
        setup, (states, width) = self.setup, self.shape

        def first_pairs() -> Array:
            pairs = np.zeros(states * width, entry)
            pairs["value"][:-width] = setup.initial
            return pairs

        counts_tries = setup.options.get("exploration") == "ucb"
        return ActionValues(
            self.array(f"{prefix}states", lambda: new_states(self._shown, width, np.zeros(states))),
            self.array(f"{prefix}pairs", first_pairs),
            self.array(f"{prefix}trials", lambda: new_trials((states - 1) * width * counts_tries)),
            self.fixed_policy,
            np.zeros(width),
        )

    @property
    def _shown(self) -> Array:
        """Each state's actions as `q` has them. After termination any action is worth 0."""
        return np.append(self.choices[:-1], self.shape[1])

    def _environment(self) -> Environment:
        setup = self.setup
        kind, own = (self.link.kind, self.link.members) if self.link else self._table()
        if (starts := setup.starts) is not None:
            rule = setup.options_of(StartOptions).starts
            kind, own = WITH_STARTS[rule, kind], own | self._starts(starts, rule)
        rules = self.cursor, self.choices, self.state["pairs"], setup.max_steps, setup.limit_ends
        return kind(*rules, **own)

    def _table(self) -> tuple[type[Environment], dict[str, Any]]:
        sampler = self.setup.sampler
        assert sampler is not None
        upcoming = self.array("upcoming", lambda: np.zeros(len(sampler.rows), UPCOMING))
        members = {"world": World(sampler, upcoming), "stream": self.stream}
        if sampler.cells.nbytes < LARGE_BYTES:
            return TableEnvironment, members
        marks = self.setup.signature.has(parts.Visits)
        return LargeTableEnvironment, members | {
            "states": self.state.get("states", np.zeros(0, STATE)),
            "last_seen": self.trajectory.last_seen if marks else np.zeros(0, np.int64),
            "debts": np.zeros(MOST_DEBTS, np.uint32),
            "likely_next": np.zeros(len(self.choices), np.uint32),
        }

    def _starts(self, starts: Array, rule: str) -> dict[str, Any]:
        first = self.array("next_start", lambda: np.zeros(1, starts.dtype))
        members = {"stream": self.stream, "starts": starts, "next_start": by_reference(first)}
        if rule == "uniform":
            return members
        assert isinstance(self.q, q_tables.AveragingTable)
        doubtful = self.array("doubtful", lambda: np.zeros(2 + len(starts), np.uint32))
        return members | {"q": self.q.table, "doubtful": doubtful}

    @cached_property
    def trajectory(self) -> Trajectory:
        last_seen = self.array("last_seen", lambda: np.zeros(self.pairs, np.int64))
        return Trajectory(np.zeros(self.setup.max_steps, TAKEN), last_seen, self.cursor)
