"""Time neural-tangents for the benchmarks, in an environment of its own: see docs/benchmarks.md.

The arguments are a network's name or depth, "nngp" or "ntk", and a file of rows, which is replaced
by the answer.
"""

import sys
import time

import jax
import numpy as np
from neural_tangents import stax

jax.config.update("jax_enable_x64", True)
network, kind, file = sys.argv[1:]
with np.load(file) as given:
    inputs = [given["left"], given["right"]]


def conv(stride=1, padding="SAME"):
    return stax.serial(stax.Conv(1, (3, 3), (stride, stride), padding, W_std=2**0.5), stax.Relu())


dense, pool = stax.serial(stax.Dense(1, 2**0.5), stax.Relu()), stax.AvgPool((2, 2), (2, 2))
if network in ("pooled", "myrtle"):
    inputs = [rows.reshape(-1, 32, 32, 3) for rows in inputs]
    middle = [conv()] if network == "pooled" else [pool, conv(), pool, conv()]
    layers = [conv(), conv(), *middle, stax.GlobalAvgPool()]
else:
    if network == "conv":
        inputs = [rows.reshape(-1, 28, 28, 1) for rows in inputs]
        layers = [conv(1, "VALID"), conv(2, "VALID"), stax.Flatten(), dense]
    else:
        layers = [dense] * int(network)
    # The lift, scaled to the mean square of 1 that neural-tangents expects.
    inputs = [np.concatenate([rows, np.ones_like(rows[..., :1])], axis=-1) for rows in inputs]
    inputs = [rows / np.sqrt(np.mean(rows**2, axis=-1, keepdims=True)) for rows in inputs]
kernel = jax.jit(stax.serial(*layers, stax.Dense(1))[2], static_argnames="get")
times = []
for _ in range(3):
    start = time.perf_counter()
    gram = kernel(*inputs, get=kind).block_until_ready()
    times.append(time.perf_counter() - start)
np.savez(file, seconds=np.median(times[1:]), gram=gram)
