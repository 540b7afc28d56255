"""From settings to an experiment. Whatever can be refused is refused here, before any work."""

from rlcli.config.bandit_settings import Bandit
from rlcli.config.control_settings import Control, OffPolicyBase
from rlcli.config.exact_settings import Check, Solve
from rlcli.config.loading import with_absolute_paths
from rlcli.config.settings import McPredict, OnEnvironment, Settings
from rlcli.errors import InputError
from rlcli.experiments.experiment import Experiment, Given
from rlcli.experiments.problems import Problems
from rlcli.waits import waiting


def located(given: Given) -> Given:
    """With absolute paths, and with bare names for objects, which need not reach a worker."""
    values = given.model_dump(exclude_unset=True) | {k: str(v) for k, v in given.held.items()}
    return given.model_copy(update=with_absolute_paths(values))


@waiting("Preparing")
def prepare(given: Settings, problems: Problems) -> Experiment:
    # Each command imports only what it runs: start-up is most of the wait.
    settings = located(given)
    if isinstance(settings, Bandit):
        from rlcli.experiments.bandit.experiment import Bandits

        return Bandits(settings)
    assert isinstance(settings, OnEnvironment)
    if isinstance(settings, OffPolicyBase) and settings.log is not None:
        from rlcli.experiments.log.experiment import Logged

        named = settings.env is not None or settings.env_arg
        return Logged(settings, problems.get(settings) if named else None)
    problem = problems.get(settings)
    if isinstance(settings, Solve) and settings.iterates_by:
        from rlcli.experiments.planning import Planning

        return Planning(settings, problem)
    if isinstance(settings, Solve):
        from rlcli.experiments.solve import Solving

        return Solving(settings, problem)
    if isinstance(settings, Check):
        if isinstance(settings.file, list):
            raise InputError("Several files make a gradebook, which cannot be part of a sweep.")
        from rlcli.experiments.check.answers import Answers
        from rlcli.experiments.check.experiment import Checking

        return Checking(settings, Answers(settings, problem))
    if isinstance(settings, McPredict) or (
        isinstance(settings, OffPolicyBase) and settings.target_policy
    ):
        from rlcli.experiments.prediction.experiment import Prediction

        return Prediction(settings, problem)
    from rlcli.experiments.control.experiment import Controlling

    assert isinstance(settings, Control)
    return Controlling(settings, problem)
