"""For each part that a learner may ask for, what builds it from the run's kit."""

from collections.abc import Callable

import numpy as np

from rlcli.algorithms import parts
from rlcli.algorithms.method import Plain, option_name
from rlcli.algorithms.options import ExplorationOptions, StepSizeOptions, TraceOptions
from rlcli.algorithms.rates import SAMPLE_AVERAGES, Rate
from rlcli.arrays import Array
from rlcli.engine import choosers, planning, queue, state_values, step_sizes
from rlcli.engine.objects import by_reference
from rlcli.engine.q_tables import QTable
from rlcli.engine.rng import Rng
from rlcli.engine.traces import TRACE, Traces
from rlcli.experiments.control.kit import Kit

_VALUE = np.dtype([("value", "f8")], align=True)


def _exploration(kit: Kit, name: str) -> choosers.Chooser:
    rule = kit.setup.options_of(ExplorationOptions)
    if rule.falling:
        rate = step_sizes.FallingStep(kit.cursor, *rule.falling)
        return choosers.FallingEpsilon(kit.cursor, kit.stream, rate)
    return choosers.EXPLORATION[rule.exploration](kit.cursor, kit.stream)


def _behavior(kit: Kit, name: str) -> choosers.Chooser:
    if kit.setup.behavior is not None:
        return choosers.FixedBehavior(kit.cursor, kit.stream)
    is_uniform = kit.setup.schedule.final == 1
    return (choosers.EpsilonGreedy if is_uniform else choosers.SoftBehavior)(kit.cursor, kit.stream)


def _step_size(kit: Kit, name: str) -> object:
    size = kit.setup.options_of(StepSizeOptions).step_size
    assert size is not None
    if size == SAMPLE_AVERAGES:
        return step_sizes.AveragingStep(0.0)
    if isinstance(size, str):
        return step_sizes.FallingStep(kit.cursor, *Rate.parse(size))
    averages = kit.setup.signature.has(parts.AveragingStepSize)
    return step_sizes.AveragingStep(size) if averages else step_sizes.ConstantStep(size)


def _per_state(kit: Kit, name: str) -> Array:
    return kit.array(name, lambda: np.zeros(len(kit.choices)))


def _state_values(kit: Kit, name: str) -> state_values.VTable:
    values = kit.array("v", lambda: np.append(np.full(kit.shape[0] - 1, kit.setup.initial), 0))
    return state_values.VTable(kit.cursor, kit.choices, values, _per_state(kit, "visits"))


def _fixed_policy(kit: Kit, name: str) -> state_values.FixedPolicy:
    assert kit.setup.behavior is not None
    counts = _per_state(kit, "visits"), _per_state(kit, "starts")
    probabilities = kit.fixed_policy
    return state_values.FixedPolicy(kit.cursor, kit.choices, probabilities, *counts, kit.stream)


def _traces(kit: Kit, name: str) -> Traces:
    pairs, accumulate = kit.pairs, kit.setup.options_of(TraceOptions).trace == "accumulating"
    return Traces(np.zeros(pairs, TRACE), np.zeros(pairs, np.uint32), accumulate, kit.cursor)


def _model(kit: Kit, name: str) -> planning.Model:
    return planning.Model(
        kit.cursor,
        kit.choices,
        kit.array("model.pairs", lambda: planning.new_model_pairs(kit.pairs)),
        kit.array("model.states", lambda: np.zeros(len(kit.choices), planning.MODEL_STATE)),
        kit.array("model.lines", lambda: planning.new_lines(kit.pairs)),
        by_reference(kit.array("model.counts", lambda: np.zeros(1, planning.MODEL_COUNTS))),
        kit.stream,
    )


def _queue(kit: Kit, name: str) -> queue.Queue:
    starts = queue.level_starts(kit.pairs)
    priorities = kit.array("queue.priorities", lambda: np.full(int(starts[-1]), queue.ABSENT))
    above = priorities[starts[1] :], priorities[starts[2] :]
    return queue.Queue(kit.cursor, kit.choices, priorities, starts, *above)


_Q = [Plain.ARRAY, parts.ActionValues, parts.AveragedReturns, parts.WeightedReturns]
# Each is given the kit, and the name of the parameter that asks for it.
BUILDERS: dict[object, Callable[[Kit, str], object]] = {
    **dict.fromkeys([parts.Environment, parts.ExploringStarts], lambda kit, _: kit.env),
    **dict.fromkeys(_Q, lambda kit, _: kit.q),
    **dict.fromkeys([parts.Trajectory, parts.Visits], lambda kit, _: kit.trajectory),
    **dict.fromkeys([parts.Exploration, parts.SoftPolicy], _exploration),
    **dict.fromkeys([parts.StepSize, parts.AveragingStepSize], _step_size),
    parts.Behavior: _behavior,
    parts.StateValues: _state_values,
    parts.FixedPolicy: _fixed_policy,
    parts.Traces: _traces,
    parts.Model: _model,
    parts.Queue: _queue,
    parts.Rng: lambda kit, _: Rng(kit.stream),
    parts.ExtraValues: lambda kit, name: QTable(
        kit.table(f"own.{name}.", _VALUE), kit.cursor, kit.stream
    ),
    parts.PerPair: lambda kit, name: kit.array(f"own.{name}", lambda: np.zeros(kit.shape)),
    parts.PerState: lambda kit, name: _per_state(kit, f"own.{name}"),
    Plain.GAMMA: lambda kit, _: kit.setup.gamma,
    Plain.OPTION: lambda kit, name: kit.setup.options[option_name(name)],
}
