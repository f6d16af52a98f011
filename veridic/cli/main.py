"""The commands, and how a failure becomes one line and an exit status."""

import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from veridic.cli import commands, reviewing
from veridic.cli.compile import compile_command
from veridic.cli.distill import distill
from veridic.cli.evaluate import evaluate
from veridic.cli.export import export
from veridic.cli.serve import serve
from veridic.cli.terminal import Warnings, say

app = typer.Typer(
    help="Check language against evidence.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
_COMMANDS: dict[str, Callable[..., object]] = {
    "answer": commands.answer,
    "verify": commands.verify,
    "stance": commands.stance,
    "report": reviewing.report,
    "compare": reviewing.compare,
    "sample": reviewing.sample,
    "serve": serve,
    "index": commands.index,
    "eval": evaluate,
    "compile": compile_command,
    "export": export,
    "distill": distill,
}
for name, command in _COMMANDS.items():
    app.command(name, short_help=str(command.__doc__).splitlines()[0])(command)
_GO_ON = ("answer", "verify", "stance", "eval", "compile", "distill")  # After an interruption.


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"veridic {version('veridic')}")
        raise typer.Exit


@app.callback()
def _before(
    _: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """The exit status of a command line."""
    log, handler = logging.getLogger("veridic"), Warnings()
    log.addHandler(handler)
    logging.getLogger("dspy.clients.lm").setLevel(logging.ERROR)  # A cut-off reply is an error row, said once.
    try:
        return typer.main.get_command(app).main(arguments or ["--help"], "veridic", standalone_mode=False) or 0
    except typer.TyperException as error:
        known = [name for name in arguments[:1] if name in _COMMANDS]
        say(f"Error: {error.format_message().rstrip('.')}. See `{' '.join(['veridic', *known])} --help`.")
        return 2
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except OSError as error:  # Such as a full disk. Status 1 would say that a gate failed.
        say(f"Error: {error.filename or 'Cannot write'}: {error.strerror or error}.")
        return 2
    except Exception as error:
        from veridic.errors import KeepsFailing, UsageError

        if not isinstance(error, UsageError | KeepsFailing):
            raise
        say(f"Error: {error}")
        return 2 if isinstance(error, UsageError) else 3
    finally:
        log.removeHandler(handler)


def main(arguments: list[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Results are UTF-8, whatever the locale gives a pipe.
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = sys.argv[1:] if arguments is None else arguments
    status = run(arguments)
    try:
        sys.stdout.flush()
    except OSError as error:  # Python would try again as it exits, and then print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if status != 2 and not isinstance(error, BrokenPipeError):
            say(f"Error: Cannot write: {error.strerror}.")
            status = 2
    if status == 130:
        from veridic.files import remove_temporary

        kept = " Finished rows and replies are kept: the same command goes on from here."
        say(f"Interrupted.{kept * (arguments[0] in _GO_ON)}")
        remove_temporary()
        os._exit(status)  # Without waiting for a download, or for the model's current step.
    sys.exit(status)
