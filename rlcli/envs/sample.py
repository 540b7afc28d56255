"""A few hundred steps of a Gymnasium environment, to tell whether two copies behave alike."""

import numpy as np

from rlcli.envs.environment import Environment
from rlcli.user_code import global_random

_STEPS = 500


def sample_of_steps(env: Environment) -> list[str]:
    """Another process makes it afresh, and so lacks whatever a script has registered or patched."""
    if env.make is None:
        return []
    with global_random.fixed():
        played, seen = env.make(_STEPS).env, []
        played.action_space.seed(0)
        outcome, is_over = played.reset(seed=0), False
        for _ in range(_STEPS):
            seen.append(repr(outcome[:-1]))
            mask = outcome[-1].get("action_mask") if env.discovery else None
            if is_over or (mask is not None and not any(mask)):
                outcome, is_over = played.reset(), False
            else:
                allowed = None if mask is None else np.asarray(mask, np.int8)
                outcome = played.step(int(played.action_space.sample(allowed)))
                is_over = outcome[2] or outcome[3]
    return seen
