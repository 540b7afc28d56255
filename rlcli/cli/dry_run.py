"""The list that `--dry-run` prints."""

import json
from typing import Any

from rlcli.cli.launching import progress_unless_quiet
from rlcli.config.settings import Settings
from rlcli.config.sweep import Sweep, Variant
from rlcli.running.launch import work_of
from rlcli.running.sweep import prepare_sweep
from rlcli.views.text import new_console, say, table


def list_variants(plan: Settings | Sweep, given: dict[str, Any]) -> None:
    with progress_unless_quiet(given):
        whole = plan if isinstance(plan, Sweep) else Sweep([Variant(plan.command, plan)])
        experiments = prepare_sweep(whole)
    if given["json"]:
        variants = [{"variant": name} | each.settings.saved() for name, each in experiments.items()]
        print(json.dumps({"variants": variants}, indent=2))
        return
    rows = [
        (name, each.settings.command, f"{work_of(each):,} {each.unit}")
        for name, each in experiments.items()
    ]
    console = new_console()
    console.print(table(["Variant", "Command", "Work"], rows, left=2))
    say(console, f"{len(rows):,} valid. Nothing was run.")
