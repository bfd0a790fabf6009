"""The shape of a cell is its text with the digits levelled. Cells of one shape are written alike, so one of
them can be read in Python and speak for all."""

from collections.abc import Callable

import numpy as np
import polars as pl

_ZERO = ord("0")
_ONE = ord("1")


def shapes(text: pl.Series) -> pl.Series:
    """Turns $2,345.06 into $1,111.01. A zero stays where it matters: first, or third after a point."""

    def level_digits(lines: bytes) -> bytes:
        padded = np.frombuffer(b"\n\n\n" + lines, np.uint8)
        is_digit = padded - _ZERO < 10
        octets = padded[3:]
        stays = (octets == _ZERO) & (~is_digit[2:-1] | (padded[:-3] == ord(".")))
        return bytes(octets + (is_digit[3:] & ~stays) * (_ONE - octets))

    return rewritten(text, level_digits)


def rewritten(text: pl.Series, rewrite: Callable[[bytes], bytes]) -> pl.Series:
    """Rewrites tidy cells as the lines of one text, which is several times as fast as one cell at a time."""
    lines = rewrite(text.fill_null("").str.join("\n").item().encode())
    return pl.Series([lines.decode()]).str.split("\n").explode().head(text.len())
