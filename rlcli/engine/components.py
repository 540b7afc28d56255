"""A policy's exact values, one strongly connected component of its moves at a time.

A component leads only to those before it, so most states need a single backup. The states of a
small loop are solved together, by elimination. A large loop is left for `engine/linear.py`.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import uint64

from rlcli.arrays import Array
from rlcli.engine.backups import Model, model_of, outcomes_of
from rlcli.engine.compiling import inlined, kernel
from rlcli.engine.policy_rows import Policies, chance_of
from rlcli.envs.table import END, Table

LARGEST = 300
_UNSEEN = -1
_LEAVING, _REWARD, _FIRST = 0, 1, 2  # the columns of a component's matrix


class Search(NamedTuple):
    """Each has a place for every state."""

    order: Array  # the states that were found, by component
    sizes: Array  # at the place in `order` where a component begins
    mark: Array  # the earliest in `waiting` that it reaches. Later, its place past all the states
    waiting: Array  # the states whose components are not yet whole
    path: Array
    next_outcome: Array


def _new_search(states: int) -> Search:
    return Search(*np.empty((len(Search._fields), states), np.int64))


@kernel
def _find_components(model: Model, chance: Array, sources: Array, search: Search) -> int:
    """Tarjan's (1972) search, along the outcomes that have a `chance`. Counts the states found."""
    order, sizes, mark, waiting, path, next_outcome = search
    found, opened = 0, 0
    for state in range(len(mark)):
        mark[state] = _UNSEEN
    for source in sources:
        path[0], depth = source, 0 if mark[source] == _UNSEEN else -1
        while depth >= 0:
            state = path[depth]
            if mark[state] == _UNSEEN:
                mark[state], waiting[opened], opened = opened, state, opened + 1
                next_outcome[state] = model.offsets[state * model.width]
            outcome = next_outcome[state]
            if outcome < model.offsets[(state + 1) * model.width]:
                following = model.next_state[outcome]
                if chance[outcome] > 0 and following != END:
                    if mark[following] == _UNSEEN:
                        depth += 1
                        path[depth] = following
                        continue
                    mark[state] = min(mark[state], mark[following])
                next_outcome[state] += 1
                continue
            depth -= 1
            if waiting[mark[state]] == state:
                sizes[found] = opened - mark[state]
                for _ in range(sizes[found]):
                    opened -= 1
                    order[found], mark[waiting[opened]] = waiting[opened], len(mark) + found
                    found += 1
    return found


@lru_cache(maxsize=4)
def later_states_first(table: Table) -> Array:
    """The states of a table with no loops, each after all that it can lead to."""
    search = _new_search(table.states)
    _find_components(model_of(table), table.probability, np.arange(table.states), search)
    return search.order.copy()


@inlined
def _eliminate(matrix: Array, members: Array, values: Array) -> bool:
    """With no subtraction, as in `linear._eliminate`. False if a value overflows."""
    for last in range(len(members) - 1, -1, -1):
        row, columns = matrix[last], uint64(_FIRST + last)
        moving_on = row[_LEAVING]
        for column in range(uint64(_FIRST), columns):
            moving_on += row[column]
        for column in range(columns):
            row[column] /= moving_on
        for other in range(last):
            arriving = matrix[other, columns]
            if arriving > 0:
                for column in range(columns):
                    matrix[other, column] += arriving * row[column]
    for place in range(len(members)):
        value = matrix[place, _REWARD]
        for earlier in range(place):
            value += matrix[place, _FIRST + earlier] * values[members[earlier]]
        values[members[place]] = value
        if not np.isfinite(value):
            return False
    return True


@inlined
def _solve_component(
    model: Model, chance: Array, gamma: float, search: Search, first: int, matrix: Array, v: Array
) -> bool:
    """`v` has each member's expected reward, and the values of the earlier components."""
    members, is_small = search.order[first:][: search.sizes[first]], search.sizes[first] <= LARGEST
    all_leaving, has_values = 0.0, True
    for place, state in enumerate(members):
        row, leaving, reward = matrix[place * is_small], 1 - gamma, v[state]
        for column in range(len(members) * is_small):
            row[_FIRST + column] = 0.0
        pairs = state * model.width, (state + 1) * model.width
        for outcome in range(model.offsets[pairs[0]], model.offsets[pairs[1]]):
            weight, following = gamma * chance[outcome], model.next_state[outcome]
            if weight == 0:
                continue
            within = -1 if following == END else search.mark[following] - len(search.mark) - first
            if within < 0:
                leaving, reward = leaving + weight, reward + weight * v[following]
            elif is_small:
                row[_FIRST + within] += weight
        row[_LEAVING], row[_REWARD] = leaving, reward
        all_leaving, has_values = all_leaving + leaving, has_values and not np.isnan(reward)
    has_values &= all_leaving > 0
    if has_values and is_small and _eliminate(matrix, members, v):
        return True
    for state in members:
        v[state] = 0.0 if has_values else np.nan
    return not has_values


@kernel
def _solve_each(
    model: Model,
    observation: Array,
    policies: Policies,
    gamma: float,
    sources: Array,
    search: Search,
    chance: Array,
    matrix: Array,
    values: Array,
    solved: Array,
) -> None:
    for number, v in enumerate(values):
        for state in range(len(observation)):
            v[state] = 0.0
            for action in range(model.width):
                pair = state * model.width + action
                taken = chance_of(policies, number, observation[state], action)
                v[state] += taken * model.reward[pair] if taken else 0.0
                for outcome in outcomes_of(model, pair):
                    chance[outcome] = taken * model.probability[outcome]
        first, found = 0, _find_components(model, chance, sources, search)
        while first < found:
            solved[number] &= _solve_component(model, chance, gamma, search, first, matrix, v)
            first += search.sizes[first]
        for state in range(len(observation)):
            v[state] = np.nan if search.mark[state] == _UNSEEN else v[state]


def solve_by_components(
    table: Table, policies: Policies, gamma: float, reward: Array | None, sources: Array
) -> tuple[Array, Array]:
    """Each policy's values, and whether they are all solved.

    Either way they are NaN where `sources` do not lead, and where an episode may never end.
    """
    count = len(policies.actions)
    values, solved = np.zeros((count, table.states + 1)), np.ones(count, bool)
    size = min(table.states, LARGEST)
    work = _new_search(table.states), np.empty_like(table.probability), np.empty((size, size + 2))
    model = model_of(table, reward)
    _solve_each(model, table.observation, policies, gamma, sources, *work, values, solved)
    return values[:, :-1], solved
