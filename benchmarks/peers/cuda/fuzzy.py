"""Tables of 625 rules beside JAX, in float32. There, a rule or a term is a row and a case is a column."""

import functools

import numpy as np

from benchmarks.fuzzy.inference import OUTPUT_TERMS, TASKS
from benchmarks.peers.fuzzy.inference import POINTS, SAMPLED
from benchmarks.peers.row import Peer, Row

CHUNK = 2**20  # The strengths of all rules for all cases would fill the card.


def degrees(x, count):
    """Return the degrees of `count` evenly spaced triangles, along a new first axis."""
    peaks = np.linspace(-1, 1, count, dtype=np.float32)[:, None]
    return (1 - abs(x - peaks) * ((count - 1) / 2)).clip(0)


def strengths(controller, columns, conjunction):
    """Return every rule's strength. Rules that begin alike share that part."""

    def extend(before, after):
        return conjunction(before[:, None], after).reshape(-1, after.shape[1])

    return functools.reduce(extend, [degrees(x, controller.terms) for x in columns])


def mamdani(controller, columns):
    from jax import numpy as jnp

    fired, concluded = strengths(controller, columns, jnp.minimum), [term for _, term in controller.table()]
    y = np.linspace(-1, 1, 2 * POINTS + 1, dtype=np.float32)[1::2]
    cut = [
        jnp.minimum(fired[np.equal(concluded, term)].max(axis=0), shape[:, None])
        for term, shape in enumerate(degrees(y, OUTPUT_TERMS))
    ]
    union = functools.reduce(jnp.maximum, cut)
    return (y[:, None] * union).sum(axis=0) / union.sum(axis=0)


def sugeno(controller, columns):
    """One product weighs the coefficients and the intercepts, and sums the weights."""
    from jax import numpy as jnp

    table = np.array([[*function, 1] for function in controller.functions()], np.float32).T
    sums = jnp.matmul(table, strengths(controller, columns, jnp.multiply), precision="highest")
    return ((sums[:-2] * columns).sum(axis=0) + sums[-2]) / sums[-1]


def row(name, count):
    controller = TASKS[name].controller
    infer, gap, note = (sugeno, 1e-4, "") if controller.sugeno else (mamdani, 2e-3, f"; {SAMPLED}")

    def prepare():
        from fastci._core.cuda.memory import upload

        X = upload(controller.rows(count).astype(np.float32))
        return functools.partial(controller.system().evaluate, X, "cuda", dtype=np.float32)

    def with_jax():
        import jax

        X = controller.rows(count).astype(np.float32).reshape(-1, min(count, CHUNK), controller.inputs)
        run = jax.jit(functools.partial(jax.lax.map, functools.partial(infer, controller)))
        chunks = jax.device_put(X.transpose(0, 2, 1).copy())
        return lambda: jax.block_until_ready(run(chunks))

    def check(ours, theirs):
        np.testing.assert_allclose(ours.copy_to_host()[:, 0], np.ravel(theirs), rtol=0, atol=gap)

    return Row(name, prepare, (Peer("jax", with_jax, check, 3, note=f"theirs fires every rule{note}"),))


def rows(small):
    return [row(name, 8 if small else 2**24) for name in ("mamdani-625", "sugeno-625")]
