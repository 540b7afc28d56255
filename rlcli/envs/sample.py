"""A few hundred steps of a Gymnasium environment, to tell whether two copies behave alike."""

import time

import numpy as np

from rlcli.envs.environment import Environment
from rlcli.user_code import global_random

_STEPS, _SECONDS = 500, 0.25


def sample_of_steps(env: Environment, steps: int | None) -> list[str]:
    """Another process makes it afresh, and so lacks whatever a script has registered or patched.

    With no number of `steps`, it takes as many as there is time for.
    """
    if env.make is None:
        return []
    seen: list[str] = []
    with global_random.fixed():
        played = env.make(_STEPS).env
        played.action_space.seed(0)
        outcome, is_over = played.reset(seed=0), False
        deadline = time.monotonic() + _SECONDS
        for _ in range(steps or _STEPS):
            if steps is None and seen and time.monotonic() > deadline:
                break
            seen.append(repr(outcome[:-1]))
            mask = outcome[-1].get("action_mask") if env.discovery else None
            if is_over or (mask is not None and not any(mask)):
                outcome, is_over = played.reset(), False
            else:
                allowed = None if mask is None else np.asarray(mask, np.int8)
                outcome = played.step(int(played.action_space.sample(allowed)))
                is_over = outcome[2] or outcome[3]
    return seen
