"""The `abductor` program: finds the command, and turns errors into exit codes."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from abductor.cli.terminal import make_messages_dispensable, print_error
from abductor.engine.memory import collect_seldom
from abductor.model.compiled import IS_COMPILED, noting_if_slow
from abductor.model.errors import AbductorError, ImpossibleEvidenceError, InputError, LimitError
from abductor.model.shipped import VERSION

_COMMANDS = ("kmpe", "why", "next", "inspect", "batch", "merge", "compare")
_EXIT_CODES = {InputError: 2, ImpossibleEvidenceError: 3, LimitError: 4}
_CORE = "compiled core" if IS_COMPILED else "uncompiled core, which is slow"


class _Commands(click.Group):
    """Imports only the command that runs, and turns our errors into messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"abductor.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # Click suggests only commands that are imported.
            raise click.NoSuchCommand(error.command_name, None, _COMMANDS, ctx) from None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = [*args]  # A report shows the command that made it.
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with noting_if_slow(lambda advice: print_error(f"Note: {advice}")):
                return super().invoke(ctx)
        except AbductorError as error:
            print_error(f"Error: {error}")
            ctx.exit(next((c for kind, c in _EXIT_CODES.items() if isinstance(error, kind)), 1))
        except MemoryError:
            print_error("Error: the machine ran out of memory; lower --memory-limit or -k")
            ctx.exit(_EXIT_CODES[LimitError])
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message=f"abductor, version %(version)s ({_CORE})")
def main() -> None:
    """Find the most probable explanations of what was observed in a Bayesian network.

    \b
    Example:
      abductor kmpe alarm -e BP=LOW,CVP=HIGH -x HYPOVOLEMIA,LVFAILURE
    """


def program() -> None:
    """`main` in a process of its own, which is spared a fifth of a quick query's time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Large steps bring their own threads.
    collect_seldom()
    make_messages_dispensable()
    try:
        main(prog_name="abductor")
    finally:
        gc.freeze()  # Nothing is worth collecting on the way out.
