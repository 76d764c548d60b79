"""`resume=` checks the problem, also where the first draws cannot tell two problems apart."""

import pickle

import numpy as np
import pytest
from scipy import stats

import fastmc as fm

THRESHOLD = 3.0


def create_event(k):
    return lambda z: z > k


def estimate_tail(**changes):
    problem = {"f": lambda z, k: z > k, "dist": fm.Normal(), "args": (3.0,), "n": 2**16}
    return fm.expect(**problem | changes, method="plain", rng=1)


@pytest.mark.parametrize(
    ("first", "second", "changed"),
    [
        ({}, {"args": (3.5,)}, "the value of args"),
        ({}, {"f": lambda z, k: z > k + 0.5}, "the function"),
        (
            {"f": create_event(3), "args": ()},
            {"f": create_event(3.5), "args": ()},
            "k in the function",
        ),
        ({}, {"dist": fm.Normal().truncate(-9, 9)}, "distributions"),
        ({}, {"proposal": fm.Normal()}, "distributions"),
        ({"dist": stats.laplace()}, {"dist": stats.laplace(0, 1 + 1e-9)}, "distributions"),
        ({}, {"controls": [(lambda z: z, 0)]}, "controls"),
    ],
)
def test_another_problem_is_refused(first, second, changed):
    with pytest.raises(ValueError, match=f"same problem, but .*{changed}"):
        estimate_tail(**second, resume=estimate_tail(**first))


def test_a_short_run_is_checked_too():
    earlier = estimate_tail(args=(0.0,), n=1000)
    with pytest.raises(ValueError, match="args has changed"):
        estimate_tail(resume=earlier)


def test_a_global_and_an_edit_in_place_are_seen(monkeypatch):
    offsets = np.zeros(1000)
    problem = {"f": lambda z: z > THRESHOLD + offsets[500], "args": ()}
    earlier = estimate_tail(**problem)
    monkeypatch.setitem(globals(), "THRESHOLD", 3.5)
    offsets[500] = 0.1
    with pytest.raises(ValueError, match="offsets in the function has changed; THRESHOLD"):
        estimate_tail(**problem, resume=earlier)


@pytest.mark.parametrize("create_distribution", [fm.Normal, stats.laplace])
def test_an_equal_problem_resumes_after_pickling(create_distribution):
    earlier = pickle.loads(pickle.dumps(estimate_tail(dist=create_distribution())))
    resumed = estimate_tail(dist=create_distribution(), args=[3.0], n=2**17, resume=earlier)
    assert resumed == estimate_tail(dist=create_distribution(), n=2**17)


def test_what_the_function_itself_changes_does_not_count():
    calls = []

    def f(x):
        calls.append(None)
        return x

    earlier = fm.integrate(f, 0, 1, n=2**15, backend="numpy", rng=1)
    assert fm.integrate(f, 0, 1, n=2**16, backend="numpy", resume=earlier).n > earlier.n
