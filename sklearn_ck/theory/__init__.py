"""The paper's quantities as numbers.

`constant` stands for whatever the paper's ≳ and ≲ hide. The widths are sufficient, not practical:
networks a billion times narrower already follow their kernel.
"""

from .constants import Complexity, complexity
from .imitation import transfer
from .margins import margin_loss
from .prescriptions import Prescription, kernel_width, prescription, regret_bound
from .trajectories import Dynamics, dynamics

__all__ = [
    "Complexity",
    "Dynamics",
    "Prescription",
    "complexity",
    "dynamics",
    "kernel_width",
    "margin_loss",
    "prescription",
    "regret_bound",
    "transfer",
]
