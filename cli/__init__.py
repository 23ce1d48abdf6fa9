"""The `wellposed` command: argument parsing and printing only.

The options are in parser.py. A command's work is in a module that is imported only when it runs, so `--help` answers
without importing DSPy.
"""

import io
import logging
import os
import shlex
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from wellposed.cli.parser import build_parser
from wellposed.errors import BeyondDefaultModel, WellposedError
from wellposed.hints import EXAMPLE_MODEL
from wellposed.redaction import hide_keys
from wellposed.text import printable

BAD_CALL = 2
CRASHED = 70  # EX_SOFTWARE. Python's own 1 would mean "flagged"
INTERRUPTED = 130
BROKEN_PIPE = 141


class _Notices(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would write a redirected stream in its legacy code page
    notices = logging.StreamHandler()
    notices.setFormatter(_Notices())
    logging.getLogger("wellposed").addHandler(notices)
    try:
        args = build_parser().parse_args(argv)
        code: int = import_module(f"wellposed.cli.{args.module}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would complain
        return BROKEN_PIPE
    except (WellposedError, OSError) as error:
        print(f"wellposed: error: {printable(_describe(error, argv))}", file=sys.stderr)
        return BAD_CALL
    except KeyboardInterrupt:
        print("wellposed: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        print(printable(hide_keys(traceback.format_exc(limit=-20))), file=sys.stderr)
        print("wellposed: crashed, which is a bug: please report it with the lines above", file=sys.stderr)
        return CRASHED
    finally:
        logging.getLogger("wellposed").removeHandler(notices)
    return code


def _describe(error: Exception, argv: Sequence[str] | None) -> str:
    if isinstance(error, BeyondDefaultModel):
        typed = shlex.join(["wellposed", *(sys.argv[1:] if argv is None else argv)])
        return f"{error}:\n  {typed} --lm {EXAMPLE_MODEL}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
