"""The time that a fingerprint takes, for a generated project of 50 modules."""

import hashlib
import importlib
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from fastmc.bench.timing import race
from fastmc.engine.fingerprint import compute_fingerprint
from fastmc.engine.fingerprint.bytecode import summarize_code

from .contest import ROUNDS, table

MODULE_COUNT, FUNCTION_COUNT = 50, 5

_HEADER = """
import dataclasses, math
import numpy as np
import project_{next} as other

SETTINGS = {{"steps": {next}, "rate": 0.05, "names": ("a", "b")}}

@dataclasses.dataclass
class Model:
    scale: float = {next}.5

    def apply(self, x):
        return self.scale * x + {next}

f{last} = other.f0
"""

_FUNCTION = """
def f{index}(x, factor=2.0):
    total = {module}.{index}
    for step in range(SETTINGS["steps"]):
        if x > step * SETTINGS["rate"]:
            total += math.exp(-factor * x) * np.sqrt(step + 1)
        else:
            total -= Model().apply(x) / (1 + step)
    return total + f{next}(x)
"""


def _import_project(directory):
    Path(directory, f"project_{MODULE_COUNT}.py").write_text("f0 = abs")
    with mock.patch.object(sys, "path", [directory, *sys.path]):
        for module in reversed(range(MODULE_COUNT)):
            source = _HEADER.format(next=module + 1, last=FUNCTION_COUNT) + "".join(
                _FUNCTION.format(module=module, index=index, next=index + 1)
                for index in range(FUNCTION_COUNT)
            )
            Path(directory, f"project_{module}.py").write_text(source)
            importlib.invalidate_caches()
            first = importlib.import_module(f"project_{module}")
    return first.f0


def fingerprint():
    with tempfile.TemporaryDirectory() as directory:
        function, array = _import_project(directory), np.ones(10**7)

    def compute_uncached():
        summarize_code.cache_clear()
        return compute_fingerprint({"the function": function})

    if len(compute_uncached()) < MODULE_COUNT * FUNCTION_COUNT:
        raise AssertionError("the fingerprint does not reach every function")
    runs = {
        "50 modules, each with a dataclass and five functions": compute_uncached,
        "the same again in one process": lambda: compute_fingerprint({"the function": function}),
        "an array of 80 MB": lambda: compute_fingerprint({"the array": array}),
        "SHA-256 of that array alone": lambda: hashlib.sha256(array).digest(),
    }
    times = race(runs, ROUNDS)
    return table(["Fingerprint of", "ms"], [[name, f"{1e3 * t:.1f}"] for name, t in times.items()])
