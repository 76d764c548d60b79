"""The models of `models.py` for NumPyro, with their constraints as transforms."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln

jax.config.update("jax_enable_x64", True)


def eight_schools(x, effects, errors):
    misses = (effects - x[0] - x[1] * x[2:]) / errors
    return -0.5 * ((x[0] / 5) ** 2 + x[2:] @ x[2:] + misses @ misses) - jnp.log1p((x[1] / 5) ** 2)


def pumps(x, failures, hours):
    top = -x[0] - x[1] + (10 * x[0] - 0.9) * jnp.log(x[1]) - 10 * gammaln(x[0])
    return top + jnp.sum((x[0] + failures - 1) * jnp.log(x[2:]) - (x[1] + hours) * x[2:])


def _regression(misses, sd):
    return -len(misses) * jnp.log(sd) - 0.5 * misses @ misses / sd**2 - jnp.log1p((sd / 2.5) ** 2)


def kidiq(x, scores, iq):
    return _regression(scores - x[0] - x[1] * iq, x[2])


def ark(x, y):
    lagged = np.column_stack([y[5 - k : -k] for k in range(1, 6)])
    return _regression(y[5:] - x[0] - lagged @ x[1:6], x[6]) - 0.005 * x[:6] @ x[:6]


def garch(x, y):
    squares = (y - x[0]) ** 2
    _, variances = jax.lax.scan(
        lambda v, square: (x[1] + x[2] * square + x[3] * v, v), 0.25, squares
    )
    return -0.5 * jnp.sum(jnp.log(variances) + squares / variances)


def gauss_mix(x, y):
    parts = [
        share / x[2 + i] * jnp.exp(-0.5 * ((y - x[i]) / x[2 + i]) ** 2)
        for i, share in enumerate((x[4], 1 - x[4]))
    ]
    return (
        4 * jnp.log(x[4] * (1 - x[4])) - x[:4] @ x[:4] / 8 + jnp.sum(jnp.log(parts[0] + parts[1]))
    )


def on_free_scale(name, model):
    """Returns the potential, the map to the natural scale, and the start."""
    (lows, highs), init = np.array(model.bounds, float).T, np.array(model.init, float)
    is_unit, is_positive = highs == 1, (lows == 0) & (highs > 1)

    def both(free):
        x = jnp.where(
            is_unit, jax.nn.sigmoid(free), jnp.where(is_positive, jnp.exp(free * is_positive), free)
        )
        log_jacobian = jnp.sum(
            is_positive * free - is_unit * (jax.nn.softplus(free) + jax.nn.softplus(-free))
        )
        if name == "garch":  # the triangle
            return x.at[3].multiply(1 - x[2]), log_jacobian + jnp.log1p(-x[2])
        return x, log_jacobian

    def potential(free):
        x, log_jacobian = both(free)
        return -globals()[name](x, *model.args) - log_jacobian

    with np.errstate(all="ignore"):
        start = np.where(lows < 0, init, np.log(init / np.where(is_unit, 1 - init, 1)))
    return potential, lambda free: both(free)[0], jnp.asarray(start)
