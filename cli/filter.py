"""`wellposed filter`: the arguments that it has beside those of `check`."""

import argparse
from pathlib import Path


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("filter")
    group.add_argument(
        "--keep", type=Path, required=True, metavar="FILE", help="write the kept rows, in the input's own format"
    )
    group.add_argument("--drop", type=Path, metavar="FILE", help="write all the other rows, the unjudged too")
    group.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="FILE",
        help="drop the rows that repeat a problem of this test set; may be repeated",
    )
    group.add_argument("--require-key", action="store_true", help="keep only the rows whose key the solver confirms")
