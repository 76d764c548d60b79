"""Numbers as a record's one-line `repr` shows them."""

import sys
from typing import Any

import numpy as np

_MOST_SHOWN = 8


def brief(figures: Any) -> str:
    """Six digits of a number, or of each entry of an array. A long one loses its middle."""
    text = np.array2string(
        np.asarray(figures, float),
        max_line_width=sys.maxsize,
        threshold=_MOST_SHOWN,
        edgeitems=2,
        separator=", ",
        formatter={"float": "{:.6g}".format},
        legacy=False,
    )
    return " ".join(text.split())
