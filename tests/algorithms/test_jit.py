"""A stale, corrupt or unwritable kernel cache gives neither a wrong result nor a traceback."""

import shutil
from pathlib import Path

import pytest

from helpers import ROOT, cli_json, write

OPTIMUM = pytest.approx(-0.0431131, abs=1e-7)


def solved(cache, **extra):
    return cli_json("solve", NUMBA_CACHE_DIR=str(Path(cache).resolve()), **extra)[
        "exact_start_value"
    ]


def test_corrupt_files_are_compiled_again_and_sound_ones_are_reused():
    assert solved("cache") == OPTIMUM
    truncated, flipped = (
        next(Path("cache/rlcli").glob(name)) for name in ("*._sweep-*", "*._improve-*")
    )
    truncated.write_bytes(truncated.read_bytes()[:100])
    code = bytearray(flipped.read_bytes())
    code[len(code) // 4 :: 7] = bytes(len(code[len(code) // 4 :: 7]))
    flipped.write_bytes(code)
    assert solved("cache") == OPTIMUM
    assert flipped.read_bytes() != code
    written = [path.stat().st_mtime_ns for path in (truncated, flipped)]
    assert solved("cache") == OPTIMUM
    assert [path.stat().st_mtime_ns for path in (truncated, flipped)] == written


def test_an_unwritable_cache_is_done_without():
    assert solved(Path(write("a-file", "")) / "cache") == OPTIMUM


def test_a_kernel_is_rebuilt_when_a_helper_in_another_file_changes():
    shutil.copytree(ROOT / "rlcli", "rlcli", ignore=shutil.ignore_patterns("__pycache__"))
    assert solved("cache") == OPTIMUM
    helper = Path("rlcli/engine/backups.py")
    helper.write_text(helper.read_text("utf-8").replace("+ gamma *", "- gamma *"), "utf-8")
    assert solved("cache") != OPTIMUM
