"""Compiling kernels, and keeping them on disk between processes.

Numba's own cache watches only a kernel's own file, trusts whatever it reads, and cannot hold a
kernel that is built around another function. This one is keyed on every source file that a kernel
can draw on, and checks a digest before it runs anything.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, compiler, event, runtime, serialize
from numba.core.dispatcher import Dispatcher

from rlcli.errors import InputError
from rlcli.waits import waiting

if numba.config.DISABLE_JIT:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but the samplers cannot run uncompiled. Unset it, and pass "
        "--no-compile to step through a learner in plain Python."
    )

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (`_nrt`) would only slow their loops.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
_LONGEST_NAME = 60  # Windows has a short limit on paths.
_DIGEST_SIZE = hashlib.sha256().digest_size


@cache
def _source_digest() -> bytes:
    """Of all that a kernel can compile in: these layers import none above them."""
    package = Path(__file__).parent.parent
    sources = [package / "limits.py"]
    for layer in ("algorithms", "engine", "envs"):
        sources += sorted((package / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class _CompilingWait(event.Listener):  # type: ignore[misc]
    """Numba compiles one thing at a time, though that may have it compile others on the way."""

    def __init__(self) -> None:
        self.nested: list[ExitStack] = []

    def on_start(self, happening: Any) -> None:
        self.nested.append(stack := ExitStack())
        stack.enter_context(waiting("Compiling, just this once"))

    def on_end(self, happening: Any) -> None:
        self.nested.pop().close()


event.register("numba:compile", _CompilingWait())


def _names_a_users_class(kind: Any) -> bool:
    """As a state that is a named tuple does. Another process would have another such class."""
    home = getattr(getattr(kind, "instance_class", None), "__module__", "rlcli.")
    parts = getattr(kind, "types", ()) or filter(None, [getattr(kind, "type", None)])
    return not home.startswith("rlcli.") or any(map(_names_a_users_class, parts))


class _CheckedCache(caching.NullCache):  # type: ignore[misc]
    """One file per kernel and signature. A file that fails its digest is compiled again."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.allocates = name, options["_nrt"]
        self.flags = sorted(option for option, value in options.items() if value)

    def _locate(self, signature: Any, context: Any) -> tuple[Path, bytes]:
        machine = (sys.version, numba.__version__, context.codegen().magic_tuple())
        options = (numba.config.BOUNDSCHECK, int(numba.config.OPT), self.flags)
        key = _source_digest() + repr((self.name, str(signature), machine, options)).encode()
        folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()
        name = f"{self.name[:_LONGEST_NAME]}-{hashlib.sha256(key).hexdigest()[:24]}"
        return Path(folder, "rlcli", name), key

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path, key = self._locate(sig, target_context)
        with suppress(OSError):
            stored = path.read_bytes()
            digest, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if digest == hashlib.sha256(key + code).digest():
                if self.allocates:
                    runtime.rtsys.initialize(target_context)
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals or cres.lifted:
            return  # It holds addresses that are good in this process alone.
        if any(map(_names_a_users_class, cres.signature.args)):
            return
        path, key = self._locate(sig, cres.target_context)
        code = serialize.dumps(cres._reduce())
        draft = path.with_name(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(key + code).digest() + code)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)


def _name_after_parts(function: Any) -> str:
    """A function built around others is named after them, so that each build is kept apart."""
    parts = [cell.cell_contents for cell in function.__closure__ or ()]
    names = [getattr(part, "__name__", str(part)) for part in parts]
    function.__name__ = function.__qualname__ = "__".join([function.__name__, *names])
    return str(function.__name__)


def _kept_on_disk(function: Function, options: dict[str, Any]) -> Function:
    name = f"{Path(function.__code__.co_filename).stem}.{_name_after_parts(function)}"
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = _CheckedCache(name, options)
    return cast(Function, dispatcher)


def kernel(function: Function, **more: Any) -> Function:
    """Compile an entry point that Python calls. It releases the GIL."""
    return _kept_on_disk(function, _OPTIONS | {"nogil": True} | more)


def bound(function: Callable[..., Any], *arguments: Any) -> Callable[[int, int], Any]:
    """`function` with all but its last two arguments filled in, and compiled if it is a kernel.

    It is called once, with two zeros. Later calls skip Numba's slow search for a signature.
    """
    function(*arguments, 0, 0)
    if isinstance(function, Dispatcher):
        function = function.get_overload(tuple(map(numba.typeof, (*arguments, 0, 0))))
    return partial(function, *arguments)


def c_function(function: Callable[..., Any], signature: Any, name: str) -> Any:
    """Compile an entry point that kernels call by its `address`. It is kept on disk as `name`."""
    from numba.core.ccallback import CFunc

    function.__name__ = function.__qualname__ = name
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, {})
    compiled._cache = _CheckedCache(name, {"_nrt": True})
    compiled.compile()
    return compiled


def inlined(function: Function, **more: Any) -> Function:
    """Compile a helper into its callers. Only compiled code may call it.

    It is kept on disk too, so that a new learner's first run compiles little but the learner.
    """
    return _kept_on_disk(function, INLINED | more)


def regrouped(function: Function) -> Function:
    """As `inlined`, for a helper whose arithmetic may be regrouped, and so vectorised."""
    return inlined(function, fastmath={"reassoc", "nsz", "contract"})


def uncompiled(function: Function) -> Function:
    """The Python original of a helper, which Python may call."""
    return cast(Function, cast(Any, function).py_func)
