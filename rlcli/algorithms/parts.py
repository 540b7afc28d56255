"""What a learner is handed. Ours and users' alike ask for each part by annotating a parameter.

States are integers, and a state's actions are `range(env.actions(state))`. The state after
termination is one more state, which is always worth 0. `engine` holds the fast code behind these.
"""

from typing import TYPE_CHECKING, Annotated, Protocol, TypeAlias

if TYPE_CHECKING:
    from rlcli.arrays import Array

__all__ = [
    "ActionValues",
    "AveragedReturns",
    "AveragingStepSize",
    "Behavior",
    "Environment",
    "Exploration",
    "ExploringStarts",
    "ExtraValues",
    "FixedPolicy",
    "Model",
    "PerPair",
    "PerState",
    "Queue",
    "Rng",
    "SoftPolicy",
    "StateValues",
    "StepSize",
    "Traces",
    "Trajectory",
    "Visits",
    "WeightedReturns",
]

PerPair: TypeAlias = Annotated["Array", "per pair"]
"""An array of zeros, states by actions, that lasts for the run."""
PerState: TypeAlias = Annotated["Array", "per state"]
"""An array of zeros, one for each state, that lasts for the run."""


class Environment(Protocol):
    """What `env` is, with no annotation too."""

    def reset(self) -> int:
        """Begin the episode, and give its first state."""

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        """The next state, the reward, whether the episode ended, and whether it was cut short."""

    def actions(self, state: int) -> int:
        """How many actions the state has."""


class ExploringStarts(Environment, Protocol):
    """An environment that can begin anywhere, which takes a table."""

    def reset_anywhere(self) -> tuple[int, int]:
        """Begin the episode in a random state. Gives the state, and a random action to take."""


class Rng(Protocol):
    """What `rng` is, with no annotation too. Its draws follow from the seed."""

    def random(self) -> float:
        """Uniform on [0, 1)."""

    def integers(self, count: int) -> int:
        """Uniform on `range(count)`."""

    def normal(self, mean: float = 0.0, deviation: float = 1.0) -> float: ...


class ExtraValues(Protocol):
    """A table like `ActionValues` for the learner's own use, which is not graded."""

    def __getitem__(self, place: tuple[int, int]) -> float: ...

    def __setitem__(self, place: tuple[int, int], value: float) -> None: ...

    def greedy(self, state: int) -> int:
        """An action with the highest value. Ties are broken at random."""

    def max(self, state: int) -> float:
        """The greedy action's value."""


class ActionValues(ExtraValues, Protocol):
    """Q, as `q[state, action]`. Setting a value also brings the greedy policy up to date."""

    def visits(self, state: int, action: int) -> float:
        """How often the action has been taken there."""


class AveragedReturns(ActionValues, Protocol):
    """Q with the book's Returns(s, a) beside it, as sums. `visits` counts those returns."""

    def add_return(self, state: int, action: int, g: float) -> None:
        """Note the return, which gives the value its standard error. The value stays as it is."""


class WeightedReturns(ActionValues, Protocol):
    """Q as weighted means of returns. An action with none yet is worth −inf."""

    def add_return(self, state: int, action: int, g: float, w: float) -> None:
        """C ← C + W, and Q ← Q + (W / C) (G − Q)."""

    def in_range(self, w: float) -> float:
        """The weight, scaled down if a float would soon overflow. `add_return` allows for that."""


class Exploration(Protocol):
    """The policy derived from Q: ε-greedy, Boltzmann or UCB, as the options say."""

    def choose(self, q: ActionValues, state: int) -> int: ...

    def draw(self, q: ActionValues, state: int) -> tuple[int, float]:
        """As `choose`, with the probability that the action had."""


class SoftPolicy(Exploration, Protocol):
    """Exploration that gives each action a probability, which UCB does not."""

    def expectation(self, q: ActionValues, state: int) -> float:
        """Σ π(a | state) Q(state, a)."""


class Behavior(Exploration, Protocol):
    """An off-policy method's b: a fixed policy, or one that is ε-soft around the greedy one."""


class StateValues(Protocol):
    """V, as `v[state]`. A learner that takes it is graded on the values of its `FixedPolicy`."""

    def __getitem__(self, state: int) -> float: ...

    def __setitem__(self, state: int, value: float) -> None: ...

    def visits(self, state: int) -> float:
        """How often the policy has acted there."""


class FixedPolicy(Protocol):
    """The policy whose values are wanted."""

    def choose(self, state: int) -> int: ...


class Trajectory(Protocol):
    """The steps of this episode. It is empty when the episode begins."""

    def append(self, state: int, action: int, reward: float, probability: float = 1.0) -> None: ...

    def __len__(self) -> int: ...

    def __getitem__(self, t: int) -> tuple[int, int, float]:
        """The state and the action at step t, and the reward that followed."""

    def probability(self, t: int) -> float:
        """The probability that was appended with step t."""


class Visits(Trajectory, Protocol):
    """A trajectory that knows first visits from later ones."""

    def counts(self, t: int) -> bool:
        """Whether step t is its state and action's first visit, or every visit is to count."""


class StepSize(Protocol):
    """The book's α."""

    def at(self, visits: float) -> float:
        """The step for a pair that has had so many visits, this one included."""


class AveragingStepSize(StepSize, Protocol):
    """1 / visits, which keeps a value at the mean of its targets, unless the option differs."""


class Traces(Protocol):
    """Eligibility traces. Only those above 1e-12 are kept, and none lasts past its episode."""

    def mark(self, state: int, action: int = 0) -> None:
        """Set the pair's trace to 1, or with accumulating traces add 1."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> tuple[int, int, float]:
        """A state, an action and their trace."""

    def fade(self, factor: float) -> None:
        """Multiply each trace by `factor`."""


class Model(Protocol):
    """The last outcome of each state and action, as the book's Model(S, A)."""

    def record(self, state: int, action: int, reward: float, following: int) -> None: ...

    def outcome(self, state: int, action: int) -> tuple[float, int]:
        """The reward and the next state."""

    def random_pair(self) -> tuple[int, int]:
        """A state that has been seen, and an action that has been taken there."""

    def find_predecessors(self, state: int) -> int:
        """How many pairs last led to `state`. `predecessor` then gives each."""

    def predecessor(self, index: int) -> tuple[int, int, float]:
        """Its state, its action and the reward that it was paid."""


class Queue(Protocol):
    """States and actions, by priority."""

    def push(self, state: int, action: int, priority: float) -> None:
        """A pair that is waiting already keeps the higher of its two priorities."""

    def pop(self) -> tuple[int, int]:
        """Take out the pair with the highest priority."""

    def is_empty(self) -> bool: ...
