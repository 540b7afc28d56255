"""Commands and paths, written so that they can be pasted into the user's shell."""

import os
import re
import shlex
from pathlib import PurePath

from rlcli.errors import printable


def pastable(*words: str | PurePath) -> str:
    quote = quote_for_windows if os.name == "nt" else shlex.quote
    return printable(" ".join(quote(_spelt(word)) for word in words))


def _spelt(word: str | PurePath) -> str:
    if isinstance(word, str):
        return word
    # Windows takes forward slashes too, and Git Bash would swallow the others.
    path = word.as_posix()
    # Bare, these would be a flag, a command's path in zsh, or a home folder.
    return f"./{path}" if path.startswith(("-", "=", "~")) else path


def quote_for_windows(word: str) -> str:
    """Double quotes, which cmd and PowerShell share, unless PowerShell would read inside them."""
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    if not re.search(r'[$`"“”„]', word):
        return f'"{word}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
