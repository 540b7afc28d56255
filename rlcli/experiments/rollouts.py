"""What a policy earns on fresh episodes, where there is no table to work it out from."""

import numpy as np

from rlcli.arrays import Array
from rlcli.envs.environment import Environment
from rlcli.experiments.players import Player, player_for
from rlcli.grading.intervals import Interval
from rlcli.grading.statistics import mean_return
from rlcli.waits import waiting

# A sampled return takes about this many steps, within these bounds on episodes.
_STEPS, _EPISODES = 50_000, (200, 10_000)
_SIMULATED = 10  # times as much, since a `step` function is quicker even in plain Python


def episodes_to_play(player: Player, seed: int) -> int:
    """From a pilot that is thrown away, so that it cannot bias the mean."""
    mean_length = len(player.play(seed // 2, 10)[0]) / 10
    more = 1 if player.env.simulator is None else _SIMULATED
    return int(np.clip(more * _STEPS / mean_length, _EPISODES[0], more * _EPISODES[1]))


def returns_in(steps: Array) -> Array:
    """Each episode's, undiscounted."""
    return np.bincount(steps["episode"], steps["reward"])


@waiting("Playing fresh episodes")
def sampled_return(
    env: Environment, policy: Array, seed: int, max_steps: int
) -> tuple[float, Interval]:
    player = player_for(env, policy, max_steps)
    return mean_return(returns_in(player.play(seed, episodes_to_play(player, seed))[0]))


def sampled_note(max_steps: int) -> str:
    return (
        f"policy_return is sampled, from fresh episodes of at most {max_steps:,} steps. With no "
        "table, nothing exact is known, and intervals leave out outcomes that were never seen."
    )
