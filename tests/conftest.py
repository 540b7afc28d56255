import gc
import os

import pytest
from hypothesis import settings

# As the command does: compiling makes little garbage, and BLAS threads would only spin.
gc.set_threshold(200_000)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def short_rollouts(monkeypatch):
    """For tests on hidden dynamics that do not look at the sampled return."""
    monkeypatch.setattr("rlcli.experiments.rollouts._STEPS", 100)
    monkeypatch.setattr("rlcli.experiments.rollouts._EPISODES", (20, 20))
    monkeypatch.setattr("rlcli.running.helpers._SECONDS_WORTH_IT", float("inf"))  # They lack this.
