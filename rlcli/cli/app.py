"""The commands."""

import os
import re
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, cleandoc
from pathlib import Path
from typing import Annotated, Any

import typer

import rlcli
from rlcli.algorithms.method import option_name
from rlcli.cli import flags
from rlcli.cli.examples import copy_out, list_examples
from rlcli.cli.help_pages import PlainCommand, PlainGroup
from rlcli.cli.launching import carry_out, errors_as_messages
from rlcli.cli.new import ORIGINALS, write_copy
from rlcli.cli.streams import outlive_readers
from rlcli.config import loading, sweep
from rlcli.config.bandit_settings import Bandit
from rlcli.config.commands import COMMANDS
from rlcli.config.control_settings import Control
from rlcli.config.settings import Seeded, Settings
from rlcli.fields import METHOD, OUTPUT, RUNNING, SIZE
from rlcli.shell import pastable

app = typer.Typer(
    cls=PlainGroup,
    help="Fast tabular reinforcement learning experiments, graded against the exact answer.",
    epilog="Example: rlcli mc-es --episodes 5000000",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)
Handler = Callable[[dict[str, Any]], None]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rlcli {rlcli.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def command(
    name: str, panel: str, example: str, parameters: list[Parameter], help: str | None = None
) -> Callable[[Handler], Handler]:
    """Register a command whose handler takes all the values given, by name."""

    def register(handler: Handler) -> Handler:
        def call(**given: Any) -> None:
            with errors_as_messages(given):
                handler({option_name(name): value for name, value in given.items()})

        call.__signature__ = Signature(flags.in_help_order(parameters))  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        text = re.sub(r"(?<=\S)\n(?=\S)", " ", cleandoc(help or handler.__doc__ or ""))
        epilog = f"Example: {example}"
        app.command(name, cls=PlainCommand, help=text, epilog=epilog, rich_help_panel=panel)(call)
        return handler

    return register


def _add_experiment(model: type[Settings]) -> None:
    parameters = [*flags.setting_parameters(model), flags.CONFIG, *flags.OUT, *flags.PRINTING]
    parameters += [flags.JOBS, flags.ALLOW_IMPORT]
    parameters += [flags.SCHEDULER] * issubclass(model, Seeded)
    parameters += [flags.SAVE_EPISODES] * ("visit" in model.model_fields)
    panel = "Learn" if issubclass(model, Seeded) else "Exact answers"

    @command(model.command, panel, model.example, parameters, model.__doc__)
    def experiment(given: dict[str, Any]) -> None:
        values = {name: given[name] for name in model.model_fields}
        settings = loading.load_settings(model, given["config"], values, given["allow_import"])
        carry_out(given, settings.plots, lambda **how: rlcli.run(settings, **how))


for _model in COMMANDS.values():
    _add_experiment(_model)


@command(
    "new",
    "Learn",
    "rlcli new my_sarsa.py --from sarsa",
    [
        flags.argument("file", Path, "FILE.py", "The file to write."),
        flags.option(
            "original",
            str | None,
            METHOD,
            f"Copy this method or bandit policy: {', '.join(ORIGINALS)}.",
            "--from",
            metavar="NAME",
            show_default="Q-learning on a plain NumPy array",
        ),
    ],
)
def _new(given: dict[str, Any]) -> None:
    """Write a learner or a bandit policy to start from."""
    words = write_copy(given["file"], given["original"])
    file = pastable(given["file"])
    print(f"Wrote {file}. Edit it, and run it with: rlcli {words} {file}")


_SIZES = Control.model_fields | {"steps": Bandit.model_fields["steps"]}
_OVERRIDES = ("episodes", "steps", "runs", "seed", "compile", "plots", "plot_format")
_BATCH = [*flags.PRINTING, flags.JOBS, flags.SCHEDULER, flags.ALLOW_IMPORT, flags.SAVE_EPISODES]


@command(
    "run",
    "Batches",
    "rlcli run sweep --runs 5 --set episodes=100k",
    [
        flags.argument(
            "config", Path, "CONFIG", "A YAML file that names its command, or an example's name."
        ),
        *(flags.setting_parameter(name, _SIZES[name], "the config's") for name in _OVERRIDES),
        flags.option(
            "set", list[str] | None, SIZE, "Override any key. Repeatable.", metavar="KEY=VALUE"
        ),
        flags.option("variant_plots", bool, OUTPUT, "Draw each variant's own figures too."),
        flags.option("dry_run", bool, RUNNING, "Validate and list the variants; run none."),
        *flags.OUT,
        *_BATCH,
    ],
)
def _run(given: dict[str, Any]) -> None:
    """Run a config file, or an example such as figure-2.2: one experiment, or a sweep of them.

    Its keys are the flags of its command. Under "sweep", a key lists the values to try. Under
    "variants", each item has a name and its own settings.
    """
    values = {name: given[name] for name in _OVERRIDES}
    values["variant_plots"] = given["variant_plots"] or None
    overrides = loading.from_assignments(given["set"] or []) | loading.from_flags(values)
    plan = sweep.load_run_config(given["config"], overrides, given["allow_import"])
    if given["dry_run"]:
        from rlcli.cli.dry_run import list_variants

        list_variants(plan, given)
        return
    runs = [each.settings for each in plan.variants] if isinstance(plan, sweep.Sweep) else [plan]
    given["allow_import"] |= any(each.code_to_run for each in runs)  # as resuming it will need
    carry_out(given, runs[0].plots, lambda **how: rlcli.run(plan, **how))


@command(
    "examples",
    "Batches",
    "rlcli examples figure-4.2 easy21 --out mine",
    [
        flags.argument("names", list[str] | None, "[NAME]...", "Those to copy.").replace(
            default=None
        ),
        flags.option(
            "out",
            Path | None,
            OUTPUT,
            "Where the copies go. With no NAME, copy them all.",
            metavar="FOLDER",
            show_default="configs",
        ),
    ],
)
def _examples(given: dict[str, Any]) -> None:
    """List the examples that come with rlcli, or copy them out with the files that they need."""
    if given["names"] or given["out"]:
        copy_out(given["names"] or [], given["out"] or Path("configs"))
    else:
        list_examples()


@command(
    "resume",
    "Batches",
    "rlcli resume outputs/first --episodes 20M",
    [
        flags.argument("folder", Path, "FOLDER", "A run's or a sweep's folder."),
        flags.option("episodes", str | None, SIZE, "Extend to this many in all.", metavar="TOTAL"),
        flags.option("steps", str | None, SIZE, "Extend a bandit run likewise.", metavar="TOTAL"),
        *(
            flags.setting_parameter(name, field, "the run's")
            for name, field in Settings.model_fields.items()
        ),
        *_BATCH,
    ],
)
def _resume(given: dict[str, Any]) -> None:
    """Finish an interrupted run or sweep, or make one longer."""
    changes = {name: given[name] for name in ("episodes", "steps", *Settings.model_fields)}
    draws = given["plots"] is not False
    carry_out(given, draws, lambda **how: rlcli.resume(given["folder"], **changes, **how))


@command(
    "report",
    "Batches",
    "rlcli report outputs/first outputs/second --plot-format pdf",
    [
        flags.argument("folders", list[Path], "FOLDER...", "One to redraw, or several to compare."),
        *flags.setting_parameters(Settings),
        *flags.OUT,
        *flags.PRINTING,
    ],
)
def _report(given: dict[str, Any]) -> None:
    """Redraw a run from its files, or compare runs that were made separately."""
    values = {name: given[name] for name in Settings.model_fields}
    kind = Settings(**loading.parse_flags(Settings, values)).drawn_as
    carry_out(
        given,
        bool(kind),
        lambda **how: rlcli.report(*given["folders"], plot_format=kind, **how),
        judges=False,
    )


def main() -> None:
    # Our threads are the parallelism. A BLAS pool would only spin up beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own pool holds on to freed memory, which a large log cannot spare.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Pydantic would search every installed package for plug-ins, and we have no use for any.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    outlive_readers()
    # Typer would build every command's flags, where only those of the one that is named are read.
    if named := [each for each in app.registered_commands if [each.name] == sys.argv[1:2]]:
        app.registered_commands = named
    app(prog_name="rlcli")
