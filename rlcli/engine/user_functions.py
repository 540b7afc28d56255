"""Compiling a user's function and its helpers, or saying which line stands in the way."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numba
from numba.core.untyped_passes import IRProcessing

from rlcli.engine.argmax import QuickArgmax
from rlcli.engine.compiling import INLINED
from rlcli.engine.draws import QuickDraws
from rlcli.engine.helpers import RecursiveError, with_compiled_helpers
from rlcli.engine.stopping import StoppableCompiler
from rlcli.user_code.blame import is_the_users, place
from rlcli.user_code.frozen import Frozen


class _UsersCompiler(StoppableCompiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(QuickArgmax, IRProcessing)
        pipeline.add_pass_after(QuickDraws, IRProcessing)
        pipeline.finalize()
        return [pipeline]


def checked_compiler(digest: str, error_model: str) -> Callable[[Callable[..., Any]], Any]:
    """What makes helpers for kernels to call, with every index checked.

    Division by zero raises under the "python" `error_model`, and not under "numpy".
    """
    numbers = count()
    guards = {"_nrt": True, "boundscheck": True, "pipeline_class": _UsersCompiler}

    def compile_one(function: Callable[..., Any]) -> Any:
        # Compiled code is found by name, on disk and in memory, so no two functions may share one.
        name = f"user_{digest}_{error_model}_{next(numbers)}"
        function.__name__ = function.__qualname__ = name
        return numba.njit(**INLINED | guards | {"error_model": error_model})(function)

    return lambda function: with_compiled_helpers(function, is_the_users, compile_one)


def compile_functions(frozen: Frozen, error_model: str) -> list[Any]:
    return list(map(checked_compiler(frozen.digest, error_model), frozen.thaw()))


def first_line(function: Callable[..., Any]) -> str:
    return place(function.__code__.co_filename, function.__code__.co_firstlineno)


def _in_full(filename: str) -> str:
    """Numba gives paths from the working folder, by which our own files look like the user's."""
    return filename if filename.startswith("<") else str(Path(filename).resolve())


def line_that_stopped(error: Exception, function: Callable[..., Any]) -> str:
    """Numba's report is the only place that names the innermost line, and it names that first."""
    if isinstance(error, RecursiveError):
        return first_line(error.function)
    named = re.findall(r'File "(.+?)", line (\d+)|at (.+?) \((\d+)\)', str(error))
    lines = [(file or other_file, int(line or other)) for file, line, other_file, other in named]
    theirs = (each for each in lines if is_the_users(_in_full(each[0])))
    return next((place(*each) for each in theirs), first_line(function))
