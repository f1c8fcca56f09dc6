"""Time neural-tangents for gram.py, in an environment of its own: see docs/benchmarks.md.

The arguments are a depth or "conv", and a file of rows, which is replaced by the answer.
"""

import sys
import time

import jax
import numpy as np
from neural_tangents import stax

jax.config.update("jax_enable_x64", True)
network, file = sys.argv[1:]
with np.load(file) as given:
    inputs = [given["left"], given["right"]]
gain = np.sqrt(2)
if network == "conv":
    inputs = [rows.reshape(-1, 28, 28, 1) for rows in inputs]
    layers = [stax.Conv(1, (3, 3), W_std=gain), stax.Relu()]
    layers += [stax.Conv(1, (3, 3), (2, 2), W_std=gain), stax.Relu()]
    layers += [stax.Flatten(), stax.Dense(1, gain), stax.Relu()]
else:
    layers = [stax.Dense(1, gain), stax.Relu()] * int(network)
# The lift, scaled to the mean square of 1 that neural-tangents expects.
inputs = [np.concatenate([rows, np.ones_like(rows[..., :1])], axis=-1) for rows in inputs]
inputs = [rows / np.sqrt(np.mean(rows**2, axis=-1, keepdims=True)) for rows in inputs]
kernel = jax.jit(stax.serial(*layers, stax.Dense(1))[2], static_argnames="get")
times = []
for _ in range(4):
    start = time.perf_counter()
    gram = kernel(*inputs, get="nngp").block_until_ready()
    times.append(time.perf_counter() - start)
np.savez(file, seconds=np.median(times[1:]), gram=gram)
