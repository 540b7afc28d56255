"""Each registered environment keeps the contract, so a new entry is tested for free."""

import json

import gymnasium
import numpy as np
import pytest

import rlcli
from rlcli.envs.gym_make import KNOWN
from rlcli.envs.registry import BUILT_IN, load_environment
from rlcli.experiments.problems import Problems
from rlcli.running.prepare import prepare
from rlcli.views.figures.drawing import names


def ids_of(known):
    """The prefix makes it Gymnasium's own, where we have a table under the same id."""
    place = f"{known.kind.__module__}:{known.kind.__name__}"
    return [
        f"gymnasium:{id}" for id, spec in gymnasium.registry.items() if spec.entry_point == place
    ]


NAMES = [*BUILT_IN, *(name for known in KNOWN for name in ids_of(known))]
TASKS = [
    (rlcli.OnPolicy, {}),
    (rlcli.Td, {}),
    (rlcli.OffPolicy, {}),
    (rlcli.McPredict, {}),
    (rlcli.OffPolicy, {"target_policy": "uniform"}),
]


@pytest.mark.parametrize("known", KNOWN, ids=lambda known: known.kind.__name__)
def test_a_known_environment_matches_itself_and_no_subclass(known):
    assert ids_of(known)
    for name in ids_of(known):
        assert [each for each in KNOWN if each.matches(gymnasium.make(name))] == [known]
        assert tuple(load_environment(name, {}).labels.action_names) == known.action_names
    assert not known.matches(type(known.kind.__name__, (known.kind,), {})())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.usefixtures("short_rollouts")
def test_labels_table_and_layout_agree(name):
    env = load_environment(name, {})
    assert (env.table is None) != (env.make is None)
    assert json.loads(json.dumps(env.layout)) == env.layout
    if (table := env.table) is not None:
        assert (table.allowed == env.labels.allowed[table.observation]).all()
        assert np.allclose(table.expect(np.ones(len(table.reward))), table.allowed)
        assert table.time_limit == env.time_limit
    assert names(rlcli.run(rlcli.Td(env=name, episodes=2)))
    with pytest.raises(rlcli.InputError, match="no argument 'colour'"):
        load_environment(name, {"colour": 1})


@pytest.mark.parametrize("name", NAMES)
def test_the_defaults_are_valid_settings_for_each_task(name):
    problems = Problems()
    for model, options in TASKS:
        settings = prepare(model(env=name, gamma=0.9, **options), problems).settings
        assert model(**settings.model_dump()).episodes > 0
