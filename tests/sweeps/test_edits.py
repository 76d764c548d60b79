"""A stored sweep, and edits to the package that it runs."""

import ast
import tempfile
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmc as fm
from tests.projects import import_project

FILES = {
    "model.py": """
        import shop.pricing
        from shop import settings
        lazy from shop.demand import Demand

        def run(rng, a, offset=1):
            from shop.taxes import add_tax
            total = 0.0
            for day in range(3):
                total += shop.pricing.compute_price(a + day) * Demand().compute_units(rng)
            return add_tax(total) + offset * settings.FEES["fixed"]
    """,
    "shop/__init__.py": "",
    "shop/settings.py": """
        import enum
        import numpy as np

        FEES = {"fixed": 5.0}
        WEIGHTS = np.array([0.25, 0.75])
        UNUSED = 17

        class Season(enum.Enum):
            LOW = 0.8
            HIGH = 1.3
    """,
    "shop/pricing.py": """
        import functools
        from . import settings

        def multiply_by(factor):
            def decorate(function):
                @functools.wraps(function)
                def wrapper(a):
                    return factor * function(a)
                return wrapper
            return decorate

        @functools.cache
        def compute_base(a):
            low, high = a * settings.WEIGHTS[0], a * settings.WEIGHTS[1]
            return high - low if a > 0 else high

        @multiply_by(7)
        def compute_price(a):
            return compute_base(a) * settings.Season.HIGH.value
    """,
    "shop/demand.py": """
        import dataclasses

        @dataclasses.dataclass
        class Demand:
            mean: float = 40.0

            @property
            def spread(self):
                return self.mean / 8

            def compute_units(self, rng):
                return rng.normal(self.mean, self.spread)
    """,
    "shop/taxes.py": """
        def add_tax(total):
            class Rule:
                rate = 0.2
            return total * (1 + Rule.rate)
    """,
}

#: The file, the old and the new text, and a name that the refusal must contain.
SEMANTIC_EDITS = [
    ("model.py", "range(3)", "range(4)", "the function"),
    ("model.py", "offset=1", "offset=2", "offset in the function"),
    ("model.py", "total +=", "total -=", "the function"),
    ("shop/settings.py", "5.0", "6.0", "shop.settings.FEES"),
    ("shop/settings.py", "0.75", "0.875", "shop.settings.WEIGHTS"),
    ("shop/settings.py", "1.3", "1.4", "shop.settings.Season"),
    ("shop/pricing.py", "multiply_by(7)", "multiply_by(9)", "shop.pricing.compute_price"),
    ("shop/pricing.py", "factor * f", "factor + f", "shop.pricing.compute_price"),
    ("shop/pricing.py", "low, high =", "high, low =", "shop.pricing.compute_base"),
    ("shop/pricing.py", "a > 0", "a < 0", "shop.pricing.compute_base"),
    ("shop/pricing.py", "HIGH", "LOW", "shop.pricing.compute_price"),
    ("shop/demand.py", "40.0", "41.0", "shop.demand.Demand"),
    ("shop/demand.py", "/ 8", "/ 9", "shop.demand.Demand"),
    ("shop/taxes.py", "0.2", "0.3", "shop.taxes.add_tax"),
]


def insert_comments(source):
    return source.replace("\n", "\n# a comment\n\n")


def add_docstrings(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body.insert(0, ast.Expr(ast.Constant("A docstring.")))
    return ast.unparse(tree)


def reformat(source):
    return ast.unparse(ast.parse(source))


def break_lines(source):
    return source.replace("(", "(\n").replace(")", "\n)").replace("[", "[\n")


def add_unused_code(source):
    return f"def unused(): pass\n{source.replace('UNUSED = 17', 'UNUSED = 18')}"


COSMETIC_EDITS = [insert_comments, add_docstrings, reformat, break_lines, add_unused_code]


def run_sweep(directory, files, values, **options):
    with import_project(directory, files) as model:
        return fm.sweep(model.run, {"a": values}, rng=1, workers=1, **options)


@given(
    st.lists(st.sampled_from(SEMANTIC_EDITS), max_size=2, unique=True),
    st.dictionaries(st.sampled_from([*FILES]), st.sampled_from(COSMETIC_EDITS)),
)
def test_an_edit_is_refused_exactly_if_it_changes_a_result(semantic_edits, cosmetic_edits):
    edited = {name: textwrap.dedent(source) for name, source in FILES.items()}
    for name, old, new, _ in semantic_edits:
        edited[name] = edited[name].replace(old, new)
    for name, edit in cosmetic_edits.items():
        edited[name] = edit(edited[name])
    with tempfile.TemporaryDirectory() as directory_name:
        directory, store = Path(directory_name), Path(directory_name, "runs.db")
        stored = run_sweep(directory, FILES, [1, 2], store=store)
        assert (run_sweep(directory, edited, [1, 2]) != stored) == bool(semantic_edits)
        if semantic_edits:
            with pytest.raises(ValueError, match="cannot be reused") as refusal:
                run_sweep(directory, edited, [1, 2, 3], store=store)
            assert all(f"{name} has changed" in str(refusal.value) for *_, name in semantic_edits)
        else:
            resumed = run_sweep(directory, edited, [1, 2, 3], store=store)
            assert resumed == run_sweep(directory, FILES, [1, 2, 3])


@pytest.mark.parametrize(("name", "old", "new", "changed"), SEMANTIC_EDITS)
def test_each_edit_is_named(tmp_path, name, old, new, changed):
    run_sweep(tmp_path, FILES, [1], store=tmp_path / "runs.db")
    edited = FILES | {name: FILES[name].replace(old, new)}
    with pytest.raises(ValueError, match=f"reused: {changed} has changed\\. If"):
        run_sweep(tmp_path, edited, [1], store=tmp_path / "runs.db")


@pytest.mark.parametrize("edit", COSMETIC_EDITS)
def test_each_cosmetic_edit_resumes(tmp_path, edit):
    stored = run_sweep(tmp_path, FILES, [1], store=tmp_path / "runs.db")
    edited = {name: edit(textwrap.dedent(source)) for name, source in FILES.items()}
    assert run_sweep(tmp_path, edited, [1], store=tmp_path / "runs.db") == stored


def test_a_function_in_the_grid_is_checked_too(tmp_path):
    def run_with(factor, count):
        source = f"def f(): return {factor}\ndef g(): return 0\ndef run(h): return h()"
        with import_project(tmp_path, {"model.py": source}) as model:
            grid = {"h": [model.g, model.f][:count]}
            return fm.sweep(model.run, grid, store=tmp_path / "runs.db")["value"].tolist()

    assert (run_with(5, 1), run_with(1, 2), run_with(5, 1)) == ([0], [0, 1], [0])
    with pytest.raises(ValueError, match="f has changed"):
        run_with(5, 2)
