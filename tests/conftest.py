import gc

import pytest
from hypothesis import settings

gc.set_threshold(200_000)  # As the command does. Compiling makes many objects and little garbage.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
