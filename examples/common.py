"""The command line that the examples share."""

import argparse
from pathlib import Path


def arguments(script: str, description: str) -> argparse.Namespace:
    """Return `small`, and `output`, which by default is a picture named after the script."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--output", default=f"{Path(script).stem}.png", help="the picture to write")
    parser.add_argument("--small", action="store_true", help="only check that the script runs")
    return parser.parse_args()


def save(figure, args: argparse.Namespace) -> None:
    """Write the picture, and say where."""
    figure.savefig(args.output, dpi=110)
    print(f"Wrote {args.output}")
