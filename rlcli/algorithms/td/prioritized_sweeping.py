from typing import Annotated

from rlcli.algorithms.method import method
from rlcli.algorithms.parts import (
    ActionValues,
    Environment,
    Exploration,
    Model,
    Queue,
    StepSize,
)
from rlcli.fields import Count, NonNegative, described


@method(learns="optimal", cut="bootstrap")
def prioritized_sweeping(
    env: Environment,
    q: ActionValues,
    gamma: float,
    step_size: StepSize,
    policy: Exploration,
    model: Model,
    queue: Queue,
    planning_steps: Annotated[Count, described("N", "The most updates after each real step.")] = 5,
    theta: Annotated[NonNegative, described("X", "The least error that is queued.")] = 1e-4,
) -> None:
    """Prioritized sweeping (Sutton & Barto 8.4)."""
    state, over = env.reset(), False
    while not over:
        action = policy.choose(q, state)
        following, reward, terminated, truncated = env.step(action)
        model.record(state, action, reward, following)
        priority = abs(reward + gamma * q.max(following) - q[state, action])
        if priority > theta:
            queue.push(state, action, priority)

        # Update the pairs that are most out of date, and queue those that lead to them.
        for _ in range(planning_steps):
            if queue.is_empty():
                break
            s, a = queue.pop()
            r, after = model.outcome(s, a)
            q[s, a] += step_size.at(q.visits(s, a)) * (r + gamma * q.max(after) - q[s, a])
            value = q.max(s)
            for index in range(model.find_predecessors(s)):
                s_before, a_before, r = model.predecessor(index)
                priority = abs(r + gamma * value - q[s_before, a_before])
                if priority > theta:
                    queue.push(s_before, a_before, priority)
        state, over = following, terminated or truncated
