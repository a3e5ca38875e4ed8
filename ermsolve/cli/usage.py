"""An argument parser that answers a mistake with one line and a suggested fix."""

import argparse
import re
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from ermsolve.basics.text import printable

# These do not change the problem, and scripts give them again to override a default of their own.
_OVERRIDABLE = {"time_limit", "memory_limit", "threads", "seed", "solver", "output", "plot"}


class Once(argparse.Action):
    """Store a flag's one value. By itself argparse would keep the last of two, without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        value = self.const if self.nargs == 0 else values
        if parser.given.setdefault(self.dest, value) != value:
            if self.dest not in _OVERRIDABLE:
                parser.error(f"{flag} contradicts an earlier flag, as it takes one value; keep one")
            print(f"ermsolve: warning: {flag} is given again; the last counts", file=sys.stderr)
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # A new flag could make a script's abbreviation ambiguous.
        super().__init__(allow_abbrev=False, **settings)
        self._words: Sequence[str] = ()
        self.given: dict[str, Any] = {}
        self.register("action", None, Once)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse unknown words here, where the flags of the innermost command are known."""
        self._words, self.given = args or (), {}
        namespace, unknown = super().parse_known_args(args, namespace)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}{self._suggestion(unknown[0])}")
        return namespace, []

    def error(self, message: str) -> NoReturn:
        """One line, as a screenful of usage would bury the cause."""
        if message.endswith("required: FILE") and "--one-hot" in self._words[:-1]:
            message += " (put it before --one-hot, which takes the next word for columns)"
        if re.search(r"--items: invalid int value: '\d+[-,]\d", message):
            message += " (to see several sizes, add --each-size or use evaluate)"
        self.exit(2, f"{self.prog}: error: {printable(message)}; see {self.prog} --help\n")

    def _suggestion(self, word: str) -> str:
        usage = self.format_usage()
        if re.match(r"-[\d.]", word) and "POINT" in usage:
            return " (put -- before negative points)"
        if word.startswith("-"):
            flags = re.findall(r"--([\w-]+)", usage)
            name = word.lstrip("-").partition("=")[0]
            close = [flag for flag in flags if name and flag.startswith(name)]
            close = close or get_close_matches(name, flags, n=1, cutoff=0.7)
            return f" (did you mean --{' or --'.join(close)}?)" if close else ""
        if "COLUMNS" in usage:
            return " (quote a name with spaces, and write a list as a,b)"
        return ""
