import ast
import collections
import contextlib
import functools
import importlib.machinery
import logging
import shutil
import sqlite3
import sys
import threading
import types
import weakref
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
import scipy
from numba.experimental import jitclass
from scipy import special, stats

import fastmc as fm
from fastmc.engine.fingerprint import compute_fingerprint, describe_differences
from fastmc.engine.fingerprint.bytecode import summarize_code
from tests.projects import import_project, write_files


def fingerprint_value(value):
    return compute_fingerprint({"the value": value})


def create_jitclass(factor):
    @jitclass([("x", numba.float64)])
    class Scaled:
        def __init__(self, x):
            self.x = x

        def scale(self):
            return factor * self.x

    return Scaled


def create_single_dispatch(x):
    function = functools.singledispatch(lambda value: 0)
    function.register(int, lambda value: x)
    return function


def create_typed_dict(x):
    typed = numba.typed.Dict()
    typed[1] = x
    return typed


class PartlyPickled:
    def __init__(self, rate):
        self.rate = rate

    def __getstate__(self):
        return {}


class Slotted:
    __slots__ = ("rate",)

    def __init__(self, rate):
        self.rate = rate


def create_linked_list(last):
    return functools.reduce(lambda rest, _: [rest], range(5000), [last])


def create_cycle(x):
    (items := [x]).append(items)
    return items


VALUES = {
    "truncated": lambda x: fm.Normal(x, 1).truncate(0),
    "array of parameters": lambda x: fm.Poisson([1, 1, 1, 1, x, 1, 1, 1]),
    "element": lambda x: fm.Poisson([1, 1, 1, 1, x, 1, 1, 1])[4],
    "multivariate": lambda x: fm.MultivariateNormal([0, x], np.eye(2)),
    "conjugate": lambda x: fm.bayes.beta_binomial(x, 10),
    "conjugate's prior": lambda x: fm.bayes.beta_binomial(5 - x, 10 - x, prior=fm.Beta(x, 1)),
    "posterior": lambda x: fm.bayes.posterior(lambda m: -((m - x) ** 2), fm.Normal()),
    "samples": lambda x: fm.Samples(np.arange(99.0) * x),
    "frozen": lambda x: stats.laplace(x),
    "random variable": lambda x: stats.Normal(mu=x),
    "make_distribution": lambda x: stats.make_distribution([stats.gamma, stats.dgamma][x - 2])(a=2),
    "ufunc": lambda x: [special.erf, special.erfc][x - 2],
    "frame": lambda x: pd.DataFrame({"a": [x], "b": ["text"]}),
    "frame of lists": lambda x: pd.DataFrame({"a": [[x], [1, 2]]}),
    "categories": lambda x: pd.Series(pd.Categorical([2, 3], [x, 5 - x], ordered=True)),
    "mask": lambda x: np.ma.masked_equal([2, 3], x),
    "scalar dtype": lambda x: [np.uint8, np.int8][x - 2](1),
    "Generator": lambda x: np.random.default_rng(x),
    "RandomState": lambda x: np.random.RandomState(x),
    "partial": lambda x: functools.partial(max, x),
    "renamed partial": lambda x: functools.update_wrapper(functools.partial(max, x), max),
    "bound method": lambda x: {1: x}.get,
    "view": lambda x: {"k": {x, "y"}}.values(),
    "frozendict": lambda x: frozendict(k=x),
    "defaultdict": lambda x: collections.defaultdict(lambda: x),
    "weak dict": lambda x: weakref.WeakKeyDictionary({Slotted: x}),
    "frompyfunc": lambda x: np.frompyfunc(lambda a: a * x, 1, 1),
    "np.vectorize": lambda x: np.vectorize(abs, otypes="fd"[x - 2]),
    "singledispatch": create_single_dispatch,
    "class": lambda x: type("Made", (), {"k": x}),
    "__getstate__": PartlyPickled,
    "__slots__": Slotted,
    "sentinel": lambda x: ((pair := [object(), object()]), pair[x - 2]),
    "typed List": lambda x: numba.typed.List([1.0, x]),
    "typed Dict": create_typed_dict,
    "njit options": lambda x: numba.njit(fastmath=x == 2)(lambda a: a),
    "numba.vectorize": lambda x: numba.vectorize(lambda a: a * x),
    "jitclass field": lambda x: create_jitclass(1)(x),
    "jitclass method": create_jitclass,
    "long list": lambda x: [(i, str(i)) for i in range(1000)] + [x],
    "long list of arrays": lambda x: [np.zeros(2, [np.int64, float][x - 2])] * 1000,
    "deep nesting": create_linked_list,
    "cycle": create_cycle,
}


@pytest.mark.parametrize("create", VALUES.values(), ids=VALUES)
def test_a_fingerprint_follows_content_and_not_use(create):
    value = create(2)
    before = fingerprint_value(value)
    if isinstance(value, fm.Distribution | fm.Samples):
        value.summary()
        value.sample(5, rng=1)
    elif hasattr(value, "rvs"):
        value.rvs()
    elif hasattr(value, "icdf"):
        value.mean(), value.support(), value.sample(3)
    assert describe_differences(before, fingerprint_value(value)) is None
    assert describe_differences(before, fingerprint_value(create(2))) is None
    assert "the value has changed" in describe_differences(before, fingerprint_value(create(3)))


def test_what_cannot_be_fingerprinted_is_never_equal(tmp_path):
    (path := tmp_path / "data").touch()
    with path.open() as file, contextlib.closing(sqlite3.connect(":memory:")) as connection:
        for value in file, connection, (i for i in range(3)), threading.local():
            fingerprint = fingerprint_value({"nested": [value]})
            differences = describe_differences(fingerprint, fingerprint)
            assert (
                f"cannot be verified, since it reaches an object of type {type(value).__name__}"
                in differences
            )


def test_locks_loggers_and_output_files_hold_no_input(tmp_path):
    with (tmp_path / "log").open("w") as file:
        fingerprint = fingerprint_value([file, threading.Lock(), logging.getLogger("model")])
    assert describe_differences(fingerprint, fingerprint) is None


def fingerprint_project(directory, files):
    with import_project(directory, files) as model:
        return compute_fingerprint({"the function": model.run})


ROUTES = {
    "from import": "from pkg.helpers import scale\ndef run(a): return scale(a)",
    "attribute": "import pkg.helpers\ndef run(a): return pkg.helpers.scale(a)",
    "lazy import": "lazy import pkg.helpers\ndef run(a): return pkg.helpers.scale(a)",
    "lazy from import": "lazy from pkg.helpers import scale\ndef run(a): return scale(a)",
    "local import": "def run(a):\n import pkg.helpers\n return pkg.helpers.scale(a)",
    "local import as": "def run(a):\n import pkg.helpers as h\n return h.scale(a)",
    "local from import": "def run(a):\n from pkg.helpers import X as u, scale\n return scale(a)",
    "cell": "def run(a):\n from pkg import helpers\n return (lambda: helpers.scale(a))()",
    "getattr": "from pkg import helpers\ndef run(a): return getattr(helpers, 'sc' + 'ale')(a)",
    "module as a default": "from pkg import helpers\ndef run(a, m=helpers): return m.scale(a)",
    "globals()": "from pkg.helpers import scale\ndef run(a): return globals()['scale'](a)",
    "eval": "from pkg.helpers import scale\ndef run(a): return eval('scale(a)')",
    "module __getattr__": "import pkg\ndef run(a): return pkg.computed(a)",
    "base class": "from pkg.helpers import Base\nclass Law(Base): pass\nrun = Law()",
    "generator": "from pkg.helpers import scale\ndef run(a): return sum(scale(i) for i in [a])",
}


@pytest.mark.parametrize("source", ROUTES.values(), ids=ROUTES)
def test_a_helper_counts_however_it_is_reached(tmp_path, source):
    def fingerprint_with(factor):
        helpers = f"""
            X = 0
            def scale(a): return {factor} * a
            class Base:
                def __call__(self, a): return scale(a)
        """
        package = """
            def __getattr__(name):
                if name != "computed":
                    raise AttributeError(name)
                from .helpers import scale
                return scale
        """
        files = {"model.py": source, "pkg/__init__.py": package, "pkg/helpers.py": helpers}
        return fingerprint_project(tmp_path, files)

    original = fingerprint_with(1)
    assert describe_differences(original, fingerprint_with(1)) is None
    assert "pkg.helpers.scale has changed" in describe_differences(original, fingerprint_with(100))


@pytest.mark.parametrize(
    "source",
    [
        "import importlib\ndef run(name): return importlib.import_module(name).X",
        "from importlib import import_module\ndef run(name): return import_module(name).X",
        "import sys\ndef run(name): return sys.modules[name].X",
        "def run(name): return __import__(name).X",
    ],
)
def test_an_import_by_a_computed_name_cannot_be_verified(tmp_path, source):
    fingerprint = fingerprint_project(tmp_path, {"model.py": source})
    assert "modules by computed names" in describe_differences(fingerprint, fingerprint)


def test_a_compiled_extension_of_the_users_cannot_be_verified(monkeypatch):
    extension = types.ModuleType("native")
    extension.__file__ = f"/project/native{importlib.machinery.EXTENSION_SUFFIXES[0]}"
    extension.Solver = type("Solver", (), {"__module__": "native"})
    monkeypatch.setitem(sys.modules, "native", extension)
    fingerprint = fingerprint_value(extension.Solver())
    assert "the compiled extension native" in describe_differences(fingerprint, fingerprint)


def test_a_chain_of_modules_deeper_than_the_recursion_limit(tmp_path):
    def fingerprint_with(last):
        files = {
            f"m{i}.py": f"lazy import m{i + 1}\ndef f(): return m{i + 1}.f()" for i in range(1100)
        }
        files |= {"m1100.py": f"def f(): return {last}", "model.py": "from m0 import f as run"}
        return fingerprint_project(tmp_path, files)

    assert describe_differences(fingerprint_with(1), fingerprint_with(2)) == "m1100.f has changed"


def test_a_module_named_like_one_of_the_standard_library_is_the_users(tmp_path):
    def fingerprint_with(value):
        files = {"this.py": f"X = {value}", "model.py": "import this\ndef run(): return this.X"}
        return fingerprint_project(tmp_path, files)

    assert describe_differences(fingerprint_with(1), fingerprint_with(2)) == "this.X has changed"


def test_an_installed_package_counts_by_its_minor_version(tmp_path):
    def fingerprint_with(version, result):
        package = {"installed.py": f"__version__ = '{version}'\ndef f(): return {result}"}
        with import_project(tmp_path / "site-packages", package, "installed") as installed:
            return fingerprint_value(installed.f)

    original = fingerprint_with("1.2.0", 1)
    assert describe_differences(original, fingerprint_with("1.2.9", 2)) is None
    expected = "the version of installed has changed from 1.2 to 1.3"
    assert describe_differences(original, fingerprint_with("1.3.0", 1)) == expected


@pytest.mark.parametrize("library", [fm, np, scipy])
def test_a_library_that_is_reached_counts(monkeypatch, library):
    before = fingerprint_value(special.erf)
    monkeypatch.setattr(library, "__version__", "99.1.0")
    assert f"version of {library.__name__} has" in describe_differences(
        before, fingerprint_value(special.erf)
    )


def test_the_code_that_is_loaded_counts_and_not_the_file(tmp_path):
    with import_project(tmp_path, {"model.py": "def run(): return 1"}) as model:
        before = fingerprint_value(model.run)
        write_files(tmp_path, {"model.py": "def run(): return 2"})
        assert fingerprint_value(model.run) == before


def test_it_is_the_same_in_another_process_and_after_a_move_of_fastmcs_modules(python, tmp_path):
    code = """
        import dataclasses, enum
        import fastmc as fm
        from scipy import stats
        from fastmc import Normal, expect
        from fastmc.engine.fingerprint import compute_fingerprint
        Kind = enum.Enum("Kind", "A B C")
        @dataclasses.dataclass
        class Settings:
            kinds: set = dataclasses.field(default_factory=lambda: set(Kind))
        DATA = Settings(), Normal(), fm.Samples([1.0, 2.0]), stats.laplace(), {"a", "b", "c"}
        def run(a):
            return expect, Normal, fm.bayes.flat, DATA, a in {"x", "y", "z"}
        print(sorted(compute_fingerprint({"the function": run}).items()))
    """
    package = Path(shutil.copytree(Path(fm.__file__).parent, tmp_path / "fastmc"))
    (package / "distributions/normal.py").rename(package / "distributions/gaussian.py")
    (package / "estimators/interface.py").rename(package / "estimators/calls.py")
    for path in package.rglob("*.py"):
        source = path.read_text().replace(".normal import", ".gaussian import")
        if path.parent.name == "estimators":
            source = source.replace(".interface import", ".calls import")
        path.write_text(source)
    assert python(code, PYTHONHASHSEED="1") == python(code, cwd=tmp_path, PYTHONHASHSEED="2")


def list_code_objects(code):
    nested = [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return [each for parent in nested for each in (parent, *list_code_objects(parent))]


@pytest.mark.parametrize("name", ["argparse", "statistics", "fractions", "dataclasses"])
def test_line_breaks_change_no_digest(name):
    """Every syntax node is put on a line of its own, in real code."""
    tree = ast.parse(Path(importlib.import_module(name).__file__).read_text())
    original = list_code_objects(compile(tree, name, "exec"))
    for line, node in enumerate(ast.walk(tree), 1):
        node.lineno = node.end_lineno = line
        node.col_offset = node.end_col_offset = 0
    reformatted = list_code_objects(compile(tree, name, "exec"))
    assert [code.co_code for code in original] != [code.co_code for code in reformatted]
    assert [*map(summarize_code, original)] == [*map(summarize_code, reformatted)]


def test_code_that_differs_only_in_control_flow_or_order_has_other_digests():
    bodies = [
        "if a:\n  g()\n h()",
        "if a:\n  g()\n  h()",
        "while a:\n  g()\n h()",
        "for i in a:\n  for j in b:\n   if j: break\n   g()",
        "for i in a:\n  for j in b:\n   if j: continue\n   g()",
        "try:\n  g()\n  h()\n except E:\n  pass",
        "g()\n try:\n  h()\n except E:\n  pass",
        "a, b = b, a\n return a",
        "b, a = b, a\n return a",
        "return 0.0",
        "return -0.0",
        "return 1000",
        "return 1000.0",
    ]
    codes = [list_code_objects(compile(f"def f(a, b):\n {body}", "", "exec"))[0] for body in bodies]
    assert len({summarize_code(code).digest for code in codes}) == len(bodies)
