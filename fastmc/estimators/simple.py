"""The methods that need no pilot. Each says only how its points are placed."""

from ..kernels.points import REPLICATES
from .integrand import Integrand
from .plan import Plan


def plain(integrand: Integrand) -> Plan:
    return Plan("plain")


def antithetic(integrand: Integrand) -> Plan:
    if integrand.settings.n < 2:
        raise ValueError("n must be at least 2, since antithetic draws come in pairs")
    return Plan("antithetic", "mirrored")


def sobol(integrand: Integrand) -> Plan:
    """Its replicates do not depend on `n`, so that a resumed run equals an uninterrupted one."""
    return Plan("sobol", "sobol", min(REPLICATES, integrand.settings.n))


def lhs(integrand: Integrand) -> Plan:
    return Plan("lhs", "latin_hypercube").fitted_to(integrand.settings)
