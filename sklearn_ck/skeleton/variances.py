"""From a network that is given by its variances σw² and σb² to gains and fractions."""

import math
from dataclasses import replace
from functools import cache

from .._base.checks import invalid
from .activation import amplified, nonlinearity
from .architecture import Architecture
from .graph import with_skip_fractions
from .layers import INPUTS


def standardised(given: Architecture, weight_var: float, bias_var: float) -> Architecture:
    """Return the architecture whose values are the network's, each layer's divided by a constant.

    If a layer reads values of mean square m, its own part of z has the variance σw²·m + σb², of
    which σb² is bias. With any skip mixed in, z has the variance q, and √q becomes the gain.
    """
    wiring, with_gain = given.wiring, cache(amplified)  # The variances usually settle.
    activations, biases = list(given.activations), list(given.biases)
    squares, fractions, variances = {INPUTS: 1.0}, [], dict[int, float]()
    for i in wiring.order:
        layer = wiring.layers[i]
        read = [squares[source.group] for source in layer.sources]
        if layer.activation is not None or not math.isclose(min(read), max(read), rel_tol=1e-12):
            wanted = "one whose layers name no activation, and read nodes of one variance"
            raise invalid("skeleton", given.skeleton, wanted)
        q = weight_var * read[0] + bias_var
        if not 1e-250 < q < 1e250:
            wanted = f"a variance that keeps the activations within range over {len(biases)} layers"
            raise invalid("weight_var", weight_var, wanted)
        biases[i] = bias_var / q
        if layer.skip:
            skipped = layer.skip.fraction * variances[layer.skip.layer]
            q = skipped + (1 - layer.skip.fraction) * q
            fractions.append(skipped / q)
        variances[i], activations[i] = q, with_gain(activations[i], math.sqrt(q))
        normalised = any(operation.normalizes for operation in wiring.after(i))
        squares[i] = 1.0 if normalised else nonlinearity(activations[i]).norm ** 2
    skeleton = with_skip_fractions(given.skeleton, fractions) if fractions else given.skeleton
    return replace(given, skeleton=skeleton, activations=tuple(activations), biases=tuple(biases))
