"""The paper's quantities as numbers, and what a kernel predicts of learning.

`constant` stands for whatever the paper's ≳ and ≲ hide. The widths are sufficient, not practical:
networks a billion times narrower already follow their kernel.
"""

from .constants import Complexity, complexity
from .imitation import transfer
from .learning import learning_curve
from .margins import margin_loss
from .prescriptions import Prescription, kernel_width, prescription, regret_bound, transfer_width
from .spectra import Spectrum, spectrum
from .trajectories import Dynamics, dynamics

__all__ = [
    "Complexity",
    "Dynamics",
    "Prescription",
    "Spectrum",
    "complexity",
    "dynamics",
    "kernel_width",
    "learning_curve",
    "margin_loss",
    "prescription",
    "regret_bound",
    "spectrum",
    "transfer",
    "transfer_width",
]
