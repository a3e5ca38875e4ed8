"""The command line: arguments and printing only."""

import atexit
import codecs
import gc
import io
import os
import sys
import warnings
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any

from ermsolve import __version__
from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.text import printable
from ermsolve.cli.usage import Parser
from ermsolve.runtime.run import sigterm_as_ctrl_c

# Each is a module here with add_arguments(parser) and run(args) -> exit status.
COMMANDS = {
    "solve": "find the rule with the least loss in a table, such as a risk score",
    "predict": "label new rows with a saved result or a typed card",
    "deploy": "write a rule as SQL, as a workbook or as a calculator page",
    "verify": "check a saved result, and its proof, against the data",
    "evaluate": "judge a rule on new rows, choose a size and a cut-off, and write a report",
    "separation": "decide whether logistic regression has a finite estimate",
    "ambiguity": "find the rows on which equally good hypotheses disagree",
    "instances": "list the instances that come with ermsolve",
    "generate": "write a synthetic instance",
    "export": "write a formulation as an MPS or LP file",
    "decode": "recount another solver's solution of an exported model",
    "compare": "run several solvers on several instances",
    "bench": "run the timing studies and write their report",
    "theory": "sample sizes, VC dimensions, shattering and margins",
    "compile": "compile every search now, so that no solve waits for it",
}
_PLAIN = str.maketrans({"·": "*", "×": "x", "≈": "~", "≤": "<=", "≥": ">=", "−": "-"})


def build_parser(loaded: Collection[str] = COMMANDS) -> Parser:
    """Only the `loaded` commands get their flags, which keeps --help quick."""
    parser = Parser(
        prog="ermsolve",
        description="Find the best risk score, card or halfspace, and prove that none does better.",
        epilog="Try: ermsolve solve iris",
    )
    parser.add_argument("--version", action="version", version=f"ermsolve {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in loaded:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("ermsolve", _spell_out)
        sys.stdout.reconfigure(errors="ermsolve")
    if argv is None:  # a process of our own, much of whose time would go to scanning imports
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    parser = build_parser([word for word in words if word in COMMANDS][:1])
    if words in ([], ["generate"], ["theory"]):  # these can only list what may follow
        words.append("--help")
    args = parser.parse_args(words)
    args.words = words
    try:
        with warnings.catch_warnings(), sigterm_as_ctrl_c():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            status: int = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except InputError as error:
        _say("error", error)
        return 2
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 2
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        _say("error", f"out of memory{cause}; use fewer rows or features, or a larger machine")
        return 2
    except RefutedClaim as error:
        _say("check failed", error)
        return 1
    except KeyboardInterrupt:
        return 130


def _spell_out(error: Any) -> tuple[str, int]:
    """What the output's encoding lacks: our own signs in ASCII, and the rest as escapes."""
    text = error.object[error.start : error.end].translate(_PLAIN)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _say(kind: str, message: object) -> None:
    print(f"ermsolve: {kind}: {printable(message)}", file=sys.stderr)
