"""The `fastci` command."""

import argparse
import importlib
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path

import fastci

# Each is a module here with a function `run`, which takes the arguments and returns the exit status.
_COMMANDS = {
    "demo": "run the six hot loops on real data, check each answer and print its speed",
    "compile": "fill the compile cache, for a login node or an image",
    "info": "print versions, the processor, the threads, the GPU and the compile cache",
}
PARTS = "mlp", "deep", "som", "lvq", "rbf", "hopfield", "energy", "evolution", "fuzzy", "hybrid", "bayes"
_PICTURES = ".png", ".jpg", ".jpeg", ".pdf", ".svg"


def _part(name: str) -> str:
    """Before Python 3.12, `choices` refuses an empty list of arguments."""
    if name not in PARTS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(PARTS)}")
    return name


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _picture(text: str) -> Path:
    """Refuse at once what would fail after the run."""
    path = Path(os.path.expanduser(text))
    if importlib.util.find_spec("matplotlib") is None:
        fault = "pictures need matplotlib: pip install 'fastci[plot]'"
    elif path.suffix.lower() not in _PICTURES:
        fault = f"{text!r} must end in one of {', '.join(_PICTURES)}"
    elif not os.path.isdir(path.parent):
        fault = f"there is no folder {str(path.parent)!r}"
    elif os.path.isdir(path) or not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        fault = f"{text!r} cannot be written"
    else:
        return path
    raise argparse.ArgumentTypeError(fault)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fastci", description=fastci.__doc__)
    parser.add_argument("--version", action="version", version=f"fastci {fastci.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, text in _COMMANDS.items():
        commands.add_parser(name, help=text, description=text)
    commands.choices["demo"].add_argument(
        "--plot", type=_picture, metavar="FILE", help=f"draw the results in a file: {', '.join(_PICTURES)}"
    )
    commands.choices["compile"].add_argument(
        "parts",
        nargs="*",
        type=_part,
        default=PARTS,
        metavar="PART",
        help=f"of {', '.join(PARTS)} (default: all)",
    )
    commands.choices["compile"].add_argument(
        "--jobs", type=_jobs, metavar="N", help="processes to use (default: one for each core, up to 8)"
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = vars(make_parser().parse_args(arguments))
    try:
        return importlib.import_module(f"fastci._cli.{options.pop('command')}").run(**options)
    except KeyboardInterrupt:
        return 130
