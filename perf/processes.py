"""What can only be measured in a new process: peak memory, and the wait for a first answer."""

import functools
import os
import subprocess
import sys
import tempfile

from fastmc.bench.timing import race

from .contest import ROUNDS, table

_ESTIMATE = "import fastmc as fm; fm.expect(lambda z: z * z, fm.Normal(), n={n})"

_NUMBA_SCRIPT = """
import numba, numpy as np
@numba.njit
def loop(rng, n):
    total = 0.0
    for _ in range(n):
        total += rng.standard_normal() ** 2
    return total / n
loop(np.random.default_rng(), 10**6)
"""


def _python(code, **environment):
    command, env = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def memory():
    # Linux starts a child's `ru_maxrss` at its parent's, so the child reads its own high mark.
    report = "; print([l for l in open('/proc/self/status') if 'VmHWM' in l][0].split()[1])"
    _python(_ESTIMATE.format(n=10**6))  # fills the disk cache
    peaks = {n: int(_python(_ESTIMATE.format(n=n) + report)) / 1e3 for n in (10**6, 10**10)}
    return table(["Draws", "Peak memory, MB"], [[f"{n:,}", f"{mb:.0f}"] for n, mb in peaks.items()])


def avx2():
    """Numba compiles as for a Haswell, and NumPy leaves its AVX-512 loops aside."""
    from numpy._core._multiarray_umath import __cpu_dispatch__

    wide = " ".join(name for name in __cpu_dispatch__ if "512" in name or name == "X86_V4")
    limited = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": wide,
    }
    return _python("from perf import estimators; print(estimators.loops())", **limited).strip()


def waits():
    with tempfile.TemporaryDirectory() as bytecode:  # which an installed package has
        python = functools.partial(
            _python, PYTHONPYCACHEPREFIX=bytecode, PYTHONDONTWRITEBYTECODE=""
        )
        return _waits(python)


def _waits(python):
    estimate = _ESTIMATE.format(n=10**6)

    def first_ever():
        with tempfile.TemporaryDirectory() as empty:
            python(estimate, FASTMC_CACHE_DIR=empty)

    scripts = {
        "`import fastmc`": "import fastmc",
        "`fastmc --help`": "import sys, fastmc.cli as c; sys.argv[1:] = ['--help']; c.run()",
        "`import scipy.stats`": "import scipy.stats",
        "importing Numba, and compiling `x + 1`": "import numba; numba.njit(lambda x: x + 1)(1)",
        "10⁶ draws by a script with a Numba loop": _NUMBA_SCRIPT,
        "10⁶ draws by `fm.expect`": estimate,
    }
    runs = {name: functools.partial(python, code) for name, code in scripts.items()}
    times = race(runs | {"the same, first run after an install": first_ever}, ROUNDS)
    return table(["New process", "Seconds"], [[name, f"{t:.2f}"] for name, t in times.items()])
