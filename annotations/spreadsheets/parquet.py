"""Parquet needs pyarrow, which has no wheel for Windows on ARM and is not installed there."""

from importlib.util import find_spec

from bugstudy.errors import Refusal


def parquet_check() -> None:
    if not find_spec("pyarrow"):
        raise Refusal("Parquet needs the package pyarrow, which Windows on ARM lacks. Use CSV or JSON Lines.")
