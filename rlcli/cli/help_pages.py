"""Help that reads well in any terminal: no Python type names, and no Greek letters."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

# As the flags spell them. Output that is piped on Windows is cp1252, which has no Greek.
_SPELT_OUT = str.maketrans({"α": "alpha", "γ": "gamma", "ε": "epsilon", "λ": "lambda"})


def _make_plain(parameters: list[Any]) -> None:
    for parameter in parameters:
        parameter.help = parameter.help.translate(_SPELT_OUT)
        if isinstance(parameter, TyperArgument) or parameter.is_flag:
            # Typer has no setting for this, and would show <path> or <bool>.
            parameter.display_type_rich = lambda ctx: None


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _make_plain(self.get_params(ctx))
        super().format_help(ctx, formatter)


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _make_plain(self.get_params(ctx))
        super().format_help(ctx, formatter)
