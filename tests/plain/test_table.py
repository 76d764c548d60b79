import importlib
import pkgutil

import pytest

from fastmc import kernels
from fastmc.bench import check
from fastmc.bench.cases import CASES
from fastmc.kernels.jit import KERNELS
from fastmc.plain import TWINS, twin

CASE_OF = {kernel: case for case in CASES for kernel in case.kernels}


def test_every_kernel_has_a_twin_and_a_case():
    for module in pkgutil.walk_packages(kernels.__path__, "fastmc.kernels."):
        importlib.import_module(module.name)
    assert set(KERNELS) == set(TWINS) == set(CASE_OF)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_kernels_agree_with_their_twins(case):
    assert check.difference(case) <= check.TOLERANCE


@pytest.mark.parametrize("kernel", TWINS, ids=lambda kernel: kernel.__name__)
def test_each_case_reaches_the_twins_that_it_stands_for(kernel, monkeypatch):
    class Reached(Exception):
        pass

    def tripwire(*arguments):
        raise Reached

    monkeypatch.setitem(TWINS, kernel, tripwire)
    twin.cache_clear()
    try:
        with pytest.raises(Reached):
            CASE_OF[kernel].run(200, backend="python")
    finally:
        twin.cache_clear()


def test_the_python_backend_compiles_nothing(python, tmp_path):
    code = """
        import numba, fastmc as fm
        from fastmc.bench.cases import CASES
        helper = numba.njit(lambda x: x * x)
        with numba.core.event.install_recorder("numba:compile") as recorder:
            for case in CASES:
                case.run(200, backend="python")
            f = numba.njit(lambda x: helper(x) * (x > 1))
            fm.expect(f, fm.Normal(), proposal=1 + fm.Exponential(), n=200, rng=1, backend="python")
            fm.rejection_sample(lambda x: x, fm.Beta(2, 1), 10, backend="python")
            fm.trace([1, 2, 3], backend="python")
        print(len(recorder.buffer))
    """
    assert python(code, FASTMC_CACHE_DIR=str(tmp_path)) == "0"
