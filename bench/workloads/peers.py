"""The packed workloads in Numba or in XLA. Its arguments are which, and the number of threads.

peers.exs sends a line for each order, and gets one back:
    prepare NAME FOLDER   reads the inputs from there, and holds the result against Elixir's
    lap COUNT             gives the nanoseconds of that many calls
"""

import os
import sys
import time

peer, threads = sys.argv[1], int(sys.argv[2])
# Numba and XLA size their pools from the cores that they may use.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])

import numpy as np  # noqa: E402

# Each entry has the types of the inputs and of the result, and the other arguments.
SHAPES = {
    "brighten": (["u1"], "u1", [40]),
    "fade": (["i2"], "i2", [0.7]),
    "to_grey": (["u4"], "u1", []),
    "to_volts": (["u2"], "f4", []),
    "to_fahrenheit": (["f8"], "f8", []),
    "blend": (["f4", "f4"], "f4", [0.25]),
}


def formulas(lib):
    """Each of one element for Numba, and of whole arrays for XLA."""
    return {
        "brighten": lambda level, amount: lib.minimum(lib.int32(level) + lib.int32(amount), 255),
        "fade": lambda sample, factor: lib.int32(lib.float64(sample) * factor),
        "to_grey": lambda p: (77 * (p & 255) + 150 * (p >> 8 & 255) + 29 * (p >> 16 & 255)) >> 8,
        "to_volts": lambda count: lib.float64((count & 255) << 8 | count >> 8) * 0.0008 - 1.65,
        "to_fahrenheit": lambda celsius: celsius * 9 / 5 + 32,
        "blend": lambda a, b, share: lib.float64(a) * share + lib.float64(b) * (1 - share),
    }


def with_numba(name, inputs, result, others):
    import numba

    element = numba.njit(formulas(np)[name], inline="always")
    jit, dtype = numba.njit(parallel=threads > 1), np.dtype(result)

    @jit
    def of_one(a, *rest):
        out = np.empty(len(a), dtype)
        for i in numba.prange(len(a)):
            out[i] = at_one(a[i], rest)
        return out

    @jit
    def of_two(a, b, share):
        out = np.empty(len(a), dtype)
        for i in numba.prange(len(a)):
            out[i] = element(a[i], b[i], share)
        return out

    at_one = numba.njit(
        (lambda x, rest: element(x, rest[0])) if others else (lambda x, rest: element(x))
    )
    function, arguments = (of_one if len(inputs) == 1 else of_two), inputs + others
    return lambda: function(*arguments)


def with_xla(name, inputs, result, others):
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    formula = formulas(jax.numpy)[name]
    function = jax.jit(lambda *arguments: formula(*arguments).astype(result))
    arguments = jax.device_put(inputs + others)
    return lambda: function(*arguments).block_until_ready()


for line in sys.stdin:
    order, rest = line.strip().split(" ", 1)
    if order == "prepare":
        name, folder = rest.split(" ", 1)
        types, result, others = SHAPES[name]
        inputs = [np.fromfile(f"{folder}/input-{i}", each) for i, each in enumerate(types)]
        call = {"numba": with_numba, "xla": with_xla}[peer](name, inputs, result, others)
        # XLA may fuse a product and a sum, which changes the last bit.
        np.testing.assert_allclose(call(), np.fromfile(f"{folder}/result", result), 1e-6, 1e-6)
        print(0, flush=True)
    else:
        start = time.perf_counter_ns()
        for _ in range(int(rest)):
            call()
        print(time.perf_counter_ns() - start, flush=True)
