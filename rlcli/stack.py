"""Room for deep calls, such as imports and compiling make.

CPython keeps frames in chunks of 16 kB, and maps and unmaps one each time that a call crosses an
edge. A busy loop that happens to lie on an edge then runs ten times slower.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def with_room_for_calls(function: Function) -> Function:
    """Its frame is made so large that it gets a chunk of 1 MB, with half left for what it calls."""
    function.__code__ = function.__code__.replace(co_stacksize=2**16)
    return function
