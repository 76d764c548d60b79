"""Measures, prints, and rewrites the tables of docs/performance.md. Names pick some of them."""

import importlib.metadata
import platform
import re
import sys

import llvmlite.binding as llvm

from fastmc.engine.workers import worker_count

from . import (
    bayes,
    calibration,
    chains,
    chart,
    estimators,
    fingerprints,
    genz,
    kernels,
    limits,
    processes,
    samples,
    sampling,
    simulations,
    sizes,
    sweeps,
    untuned,
)


def machine():
    names = "Numba", "NumPy", "SciPy"
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    vectors = "with" if llvm.get_host_cpu_features().get("avx512f") else "without"
    cpu = f"{worker_count(None)} cores of a `{llvm.get_host_cpu_name()}` CPU {vectors} AVX-512"
    return f"{cpu}; {platform.system()}, Python {platform.python_version()}, {versions}."


SECTIONS = [
    machine,
    estimators.loops,
    estimators.array_expressions,
    estimators.short_runs,
    estimators.two_workers,
    untuned.untuned,
    untuned.other_peers,
    untuned.warm_calls,
    limits.fixed_cost,
    limits.least_calls,
    limits.limits,
    sizes.every_call,
    sizes.every_command,
    processes.avx2,
    genz.genz,
    calibration.calibration,
    calibration.tight_calibration,
    simulations.densities_inside,
    simulations.simulate,
    sampling.sample,
    sampling.poisson_fit,
    sampling.sample_others,
    sampling.logpdf,
    samples.samples_summary,
    bayes.posterior,
    bayes.posterior_draws,
    bayes.shrink,
    bayes.shrink_scaling,
    chains.mcmc,
    chains.gradient_or_not,
    chains.particle_filter,
    sweeps.over,
    sweeps.sweep_overhead,
    fingerprints.fingerprint,
    sweeps.dask_workers,
    sweeps.dask_task,
    kernels.welford,
    kernels.cumulative_mean,
    kernels.rejection_sample,
    kernels.catalan_sum,
    processes.memory,
    processes.waits,
    chart.chart,
]

if __name__ == "__main__":
    sections = {section.__name__: section for section in SECTIONS}
    for name in sys.argv[1:] or sections:
        text = sections[name]()
        print(f"## {name}\n\n{text}\n", flush=True)
        before, _, after = re.split(f"<!-- /?{name} -->", chart.PAGE.read_text(encoding="utf-8"))
        marked = f"<!-- {name} -->\n{text}\n<!-- /{name} -->"
        chart.PAGE.write_text(before + marked + after, encoding="utf-8")
