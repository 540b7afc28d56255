"""Our estimators. Listing one here gives it its `--estimator` name, its help and its tests."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rlcli.algorithms.estimators.backup import Backup
    from rlcli.algorithms.estimators.fit import Fit

# Each is the function of that name in the file of that name. The first is the default.
ESTIMATORS = {
    "weighted": "importance sampling, divided by the weights",
    "ordinary": "divided by the visits",
    "per-decision": "each reward weighed by the steps before it",
    "discounting-aware": "weighted, with gamma as a chance of ending",
    "model": "the values of a model fitted to the steps",
    "doubly-robust": "the model, corrected by importance sampling",
}


def load(name: str) -> "Backup | Fit":
    """Only now is its file read, so that `--help` imports no NumPy."""
    file = name.replace("-", "_")
    estimator: Backup | Fit = getattr(import_module(f"{__package__}.{file}"), file)
    return estimator
