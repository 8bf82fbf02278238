"""The command line, and the one place where an error becomes a message and an exit code.

One module a verb, each with `add_arguments(parser)` and `main(args)`. Its docstring is its help.
"""

import io
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, NoReturn

from dual_brain_gate import __version__
from dual_brain_gate.domain.errors import GateError, ReviewerError, UsageError
from dual_brain_gate.redact import Redactor
from dual_brain_gate.render.wording import PROGRAM, printable

if TYPE_CHECKING:
    from argparse import ArgumentParser

# What hooks and people mostly run. Loading argparse would make a skip a tenth slower.
_USUAL = {"format": "text", "dry_run": False, "verbose": False, "message_file": None}


def main(argv: Sequence[str] | None = None) -> int:
    prepare_process()
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        _complain("Interrupted; the command did not finish.")
        return 128 + signal.SIGINT
    except BrokenPipeError:  # the reader has gone, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except GateError as error:
        _complain(error.message, error.hint)
        return 3 if isinstance(error, ReviewerError) else 2
    except OSError as error:
        _complain(
            f"The command did not finish: {error}.", "Check the path, its permissions and the free space."
        )
        return 2
    except Exception as error:
        if os.environ.get("DUAL_BRAIN_DEBUG"):
            raise
        _complain(
            f"This is a bug in {PROGRAM}, and nothing was reviewed: {type(error).__name__}: {error}",
            "DUAL_BRAIN_DEBUG=1 shows the traceback to report; `git commit --no-verify` goes around.",
        )
        return 3


def prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _stop)


def verbs() -> list[str]:
    names = os.listdir(os.path.dirname(__file__))
    return sorted(name[:-3].replace("_", "-") for name in names if name.endswith(".py") and name[0] != "_")


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["agent-hook"] and not {"-h", "--help"} & set(argv):  # it answers its own errors
        return int(_command(argv[0]).answer(argv[1:]))
    if answer := os.environ.get("DUAL_BRAIN_PROBE"):  # `doctor` has fired a hook
        open(answer, "a").close()
        raise UsageError("DUAL_BRAIN_PROBE is set, so nothing was reviewed.", "It is for `doctor` alone.")
    if os.environ.get("DUAL_BRAIN_REVIEWING"):
        hint = "Give the reviewer's `command` a program that only answers."
        raise UsageError("A reviewer may not start the gate that started it.", hint)
    if not argv or argv[0] not in verbs():
        _overview(argv)
    module = _command(argv[0])
    if argv in (["run"], ["run", "--hook"]):
        return int(module.main(SimpleNamespace(hook="--hook" in argv, **_USUAL)))
    parser = _parser(f"{PROGRAM} {argv[0]}", module.__doc__)
    module.add_arguments(parser)
    parser.add_argument("--verbose", action="store_true", help="log each stage and its time to stderr")
    args = parser.parse_args(argv[1:])
    if args.verbose:
        import logging

        logging.basicConfig(format=f"{PROGRAM}: %(message)s")
        logging.getLogger("dual_brain_gate").setLevel(logging.INFO)
    code: int = module.main(args)
    return code


def _overview(argv: list[str]) -> NoReturn:
    """Only help needs every command; a run imports just its own."""
    description = "Has a second model review your change, and runs its findings before believing them."
    parser = _parser(PROGRAM, description)
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND")
    for verb in verbs():
        choices.add_parser(verb, help=(_command(verb).__doc__ or "").split("\n")[0])
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
    sys.exit(2)


def _parser(name: str, description: str | None) -> "ArgumentParser":
    import argparse

    # A fixed width saves argparse from importing shutil to ask the terminal.
    formatter = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=32)
    return argparse.ArgumentParser(name, description=description, formatter_class=formatter)


def _command(verb: str) -> ModuleType:
    return import_module(f"{__name__}.{verb.replace('-', '_')}")


def _complain(message: str, hint: str = "") -> None:
    text = f"{PROGRAM}: {message}" + (f"\n  {hint}" if hint else "")
    print(printable(Redactor(os.environ.get("DUAL_BRAIN_API_KEY", ""))(text)), file=sys.stderr)


def _stop(number: int, frame: object) -> NoReturn:
    """Unwind like Ctrl-C, so that sandboxes are ended and snapshots removed."""
    sys.exit(128 + number)
