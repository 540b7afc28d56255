"""`examples`: list the configs that come with rlcli, or copy them out."""

from pathlib import Path

from rlcli.config.examples import copy_examples, description, examples
from rlcli.errors import printable
from rlcli.shell import pastable


def list_examples() -> None:
    known = examples()
    width = max(map(len, known), default=0)
    for name, path in known.items():
        print(f"{name:<{width}}  {description(path)}")
    print("\nRun one with: rlcli run NAME\nCopy one out, to edit it, with: rlcli examples NAME")


def copy_out(names: list[str], folder: Path) -> None:
    copies = copy_examples(names, folder)
    print(f"Copied to {printable(folder)}, with the files that they need. Run your copy with:")
    for copy in copies if names else copies[:1]:
        names_code = ".py" in copy.read_text("utf-8")
        print(f"  rlcli run {pastable(copy)}" + " --allow-import" * names_code)
