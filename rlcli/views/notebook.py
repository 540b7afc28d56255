"""A result and a run's progress in a notebook, from the same source as the terminal's."""

import base64
import html
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rlcli.results.result import Result
from rlcli.views.meter import Status, watching

_MAIN_FIGURES = ("policy", "comparison", "reward", "regret", "curve", "values")
_MOST_FIGURES = 2
# On white, whatever the notebook's theme, since the summary's colours were chosen for it.
_PRE = (
    '<pre style="font-family:Menlo,Consolas,monospace;line-height:1.25;white-space:pre-wrap;'
    'color:#000;background:#fff;padding:0.6em">{code}</pre>'
)
_IMAGE = '<img alt="{}" style="max-width:100%;max-height:30em" src="data:image/png;base64,{}">'


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def as_bundle(result: Result) -> dict[str, str]:
    """By MIME type. Rich escapes the summary's text."""
    from rlcli.views.figures import drawing
    from rlcli.views.summary import as_text, recorded

    page = recorded(result).export_html(inline_styles=True, code_format=_PRE)
    names = drawing.names(result) if result.config.get("plots", True) else []
    for name in [name for name in _MAIN_FIGURES if name in names][:_MOST_FIGURES]:
        image = base64.b64encode(drawing.render(result, name, "png")).decode()
        page += _IMAGE.format(name, image)
    return {"text/plain": as_text(result), "text/html": page}


@contextmanager
def showing_progress() -> Iterator[None]:
    """Bars that appear only if the work is long, and are gone when it ends."""
    display, handle = sys.modules["IPython.display"].display, None

    def show(statuses: list[Status]) -> None:
        nonlocal handle
        bars = (
            ("<progress>" if share is None else f'<progress value="{share}">')
            + f"</progress> {html.escape(text)}"
            for text, share in statuses
        )
        shown = {"text/plain": statuses[0].text, "text/html": "<br>".join(bars)}
        if handle is None:
            handle = display(shown, raw=True, display_id=True)
        else:
            handle.update(shown, raw=True)

    try:
        with watching(show, every=0.5):
            yield
    finally:
        if handle is not None:
            handle.update({"text/plain": "", "text/html": ""}, raw=True)
