"""The policies that control methods play, as objects around the rules of `exploration`."""

from numpy import int64

from rlcli.arrays import Record
from rlcli.engine import exploration
from rlcli.engine.action_values import improve
from rlcli.engine.exploration import Choice
from rlcli.engine.objects import CompiledObject
from rlcli.engine.q_tables import UNTRIED, QTable
from rlcli.engine.step_sizes import FallingStep


class Chooser(CompiledObject):
    cursor: Record
    stream: Record

    def _rule(self, q: QTable, state: Record) -> Choice:
        raise NotImplementedError

    def draw(self, q: QTable, state: int) -> tuple[int, float]:
        if q._is_terminal(state):
            return 0, 1.0
        own = q._state(state)
        if self.cursor.skips_updates:
            improve(q.table, own, own.first + own.greedy, self.stream)
        action, probability = self._rule(q, own)
        return int64(action), probability  # type: ignore[return-value]

    def choose(self, q: QTable, state: int) -> int:
        return self.draw(q, state)[0]


class EpsilonGreedy(Chooser):
    def _epsilon(self, state: Record) -> float:
        return float(self.cursor.level)

    def _rule(self, q: QTable, state: Record) -> Choice:
        return exploration.epsilon_greedy(q.table, state, self._epsilon(state), self.stream)

    def expectation(self, q: QTable, state: int) -> float:
        if q._is_terminal(state):
            return 0.0
        epsilon, choices, total = self._epsilon(q._state(state)), q._state(state).choices, 0.0
        for action in range(choices):
            total += q[state, action]
        return float((1 - epsilon) * q.max(state) + epsilon / choices * total)


class FallingEpsilon(EpsilonGreedy):
    rate: FallingStep

    def _epsilon(self, state: Record) -> float:
        return self.rate.at(state.tries)

    def _rule(self, q: QTable, state: Record) -> Choice:
        choice = exploration.epsilon_greedy(q.table, state, self._epsilon(state), self.stream)
        state.tries += 1.0
        return choice


class Boltzmann(Chooser):
    def _rule(self, q: QTable, state: Record) -> Choice:
        return exploration.boltzmann(q.table, state, self.cursor.level, self.stream)

    def expectation(self, q: QTable, state: int) -> float:
        if q._is_terminal(state):
            return 0.0
        weight = exploration.softmax_weights(q.table, q._state(state), self.cursor.level)
        total = 0.0
        for action in range(q._state(state).choices):
            total += q.table.scores[action] * q[state, action]
        return total / weight


class Ucb(Chooser):
    def _rule(self, q: QTable, state: Record) -> Choice:
        return exploration.ucb(q.table, state, self.cursor.level, self.stream)


class SoftBehavior(Chooser):
    """ε-soft around the greedy action, and uniform until the state has one."""

    def _rule(self, q: QTable, state: Record) -> Choice:
        undecided = q.table.pairs[state.first + state.greedy].value == UNTRIED
        epsilon = 1.0 if undecided else self.cursor.level
        return exploration.epsilon_greedy(q.table, state, epsilon, self.stream)


class FixedBehavior(Chooser):
    def _rule(self, q: QTable, state: Record) -> Choice:
        return exploration.fixed(q.table, state, 0.0, self.stream)


EXPLORATION: dict[str, type[Chooser]] = {
    "epsilon-greedy": EpsilonGreedy,
    "boltzmann": Boltzmann,
    "ucb": Ucb,
}
