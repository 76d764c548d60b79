import hashlib
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastmc

COUNT_COMPILATIONS = """
import fastmc as fm
from fastmc.kernels import disk_cache
misses = []
disk_cache.on_miss.append(lambda: misses.append(1))
print(fm.cumulative_mean([1.0, 3.0])[-1], len(misses))
"""


def test_kernels_are_compiled_once_and_again_after_damage(python, tmp_path):
    def run():
        return python(COUNT_COMPILATIONS, FASTMC_CACHE_DIR=str(tmp_path))

    assert (run(), run()) == ("2.0 1", "2.0 0")
    (entry,) = tmp_path.glob("*/*")
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert (run(), run()) == ("2.0 1", "2.0 0")


def test_an_edit_to_any_kernel_file_outdates_the_cache(python, tmp_path):
    shutil.copytree(Path(fastmc.__file__).parent, tmp_path / "fastmc")

    def run():
        return python(COUNT_COMPILATIONS, cwd=tmp_path, FASTMC_CACHE_DIR=str(tmp_path / "cache"))

    assert run() == "2.0 1"
    with (tmp_path / "fastmc/kernels/double_double.py").open("a") as callee:
        callee.write("# edited\n")
    assert run() == "2.0 1"


def test_it_runs_where_no_cache_can_be_written(python, tmp_path):
    blocked = tmp_path / "a file, in which not even root can make a folder"
    blocked.touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    assert python(COUNT_COMPILATIONS, FASTMC_CACHE_DIR="", NUMBA_CACHE_DIR="", **folders) == "2.0 1"
    assert not list(Path(fastmc.__file__).parent.rglob("*.nb[ic]"))


def test_two_processes_fill_an_empty_cache_at_once(python, tmp_path):
    def run(_):
        code = "import fastmc as fm; print(fm.integrate(lambda x: x, 0, 1, rng=1).value)"
        return python(code, FASTMC_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(2) as pool:
        answers = {*pool.map(run, range(2))} | {run(None)}
    assert answers == {str(fastmc.integrate(lambda x: x, 0, 1, rng=1).value)}


def plant_pickle(entry, marker):
    """Replace an entry by one with a valid checksum that creates `marker` when it is loaded."""

    class Touch:
        def __reduce__(self):
            return marker.touch, ()

    data = pickle.dumps(Touch())
    entry.write_bytes(hashlib.sha256(data).digest() + data)


@pytest.mark.parametrize("is_default", [False, True])
def test_nothing_is_unpickled_from_where_others_can_write(python, tmp_path, is_default):
    root, marker = tmp_path / ("fastmc" if is_default else "cache"), tmp_path / "loaded"
    environment = {
        "FASTMC_CACHE_DIR": "" if is_default else str(root),
        "NUMBA_CACHE_DIR": "",
        "XDG_CACHE_HOME": str(tmp_path),
    }

    def is_planted_pickle_loaded():
        plant_pickle(entry, marker)
        assert python(COUNT_COMPILATIONS, **environment).startswith("2.0")
        return marker.exists()

    python(f"import os; os.umask(0){COUNT_COMPILATIONS}", **environment)
    (entry,) = root.glob("*/*")
    shared_modes = [(entry, 0o666), (entry.parent, 0o770)] + [(root, 0o777)] * (not is_default)
    for path, mode in shared_modes:
        path.chmod(mode)
        assert not is_planted_pickle_loaded()
        path.chmod(0o700)
    if os.geteuid() == 0:
        os.chown(entry.parent, 12345, -1)
        assert not is_planted_pickle_loaded()
        os.chown(entry.parent, 0, -1)
    assert is_planted_pickle_loaded()
