"""Whether a run went badly, judged against its own kernel on a small sample, and why."""

import math

import numpy as np

from ..._base.targets import LabelCode
from ...kernel.kernels import ConjugateKernel
from ..model.parameters import Parameters
from .run import Run
from .trial import Trial, affordable, input_gap

#: A run that `max_iter` cut off before so many epochs needs no other explanation.
_SHORT_RUN = 20

#: Rates up to this are the habit of other libraries. One this many times off the automatic rate is
#: the likely cause of a bad run.
_HABITUAL_RATE, _RATE_FACTOR = 0.01, 20

#: Rows whose embeddings have a mean gap 1 − ρ under this look alike to the first layer, and a
#: network that leaves less than this share of that gap has flattened them.
_ALIKE, _FLAT = 0.3, 0.05

#: The fewest and the most rows for a glance. Between these gaps, they differ, but by
#: too little to learn from.
_GLANCED_ROWS, _EQUAL, _PLAINLY_ALIKE = (20, 256), 1e-12, 0.005

#: Columns whose spreads differ by this factor are not scaled.
_UNEQUAL = 10

#: Standardised targets give a loss of about 1 an output, so this many times off they are unscaled.
_LARGE_LOSS = 100

_UNSCALED = (
    "The rows are not scaled or not centred, so they look alike to the network: put a "
    "StandardScaler in front, or pass a length_scale of their size."
)

_SLOW = (
    "The steps are too slow or too few for this task: try {}a lower tol, a smaller depth or "
    "another activation, and check the rows' scale."
)


def complaint(run: Run, parameters: Parameters, kernel: ConjugateKernel) -> str | None:
    """Return what is wrong with a run that was meant to converge."""
    n_epochs, parts = len(run.losses), []
    if not run.converged:
        parts.append(
            f"Training did not converge within max_iter={n_epochs} epochs: raise max_iter."
        )
    if run.converged or n_epochs >= _SHORT_RUN:
        parts.append(_against_the_kernel(run, parameters, kernel))
    else:
        parts.append(habitual_rate(run))
    return " ".join(filter(None, parts)) or None


def habitual_rate(run: Run) -> str:
    """Return the translation of a rate that is meant for another library, if this is one."""
    settings = run.descent.settings
    if settings.solver != "sgd" or not 0 < (settings.learning_rate or 0) <= _HABITUAL_RATE:
        return ""
    return _wrong_rate(run)


def at_a_glance(run: Run) -> str:
    """Return what is plainly wrong with the rows, for a stream or where a trial proves nothing."""
    data, architecture = (
        run.data.sample(_GLANCED_ROWS[1], np.random.default_rng(0)),
        run.descent.network.architecture,
    )
    if len(data) < _GLANCED_ROWS[0]:
        return ""
    gap = input_gap(architecture, data.X[data.rows], np.full(len(data), 1 / len(data)))
    return _UNSCALED if _EQUAL < gap < _PLAINLY_ALIKE else ""


def _against_the_kernel(run: Run, parameters: Parameters, kernel: ConjugateKernel) -> str:
    network = run.descent.network
    rival, n_rows = affordable(kernel)
    absolute = run.descent.settings.loss == "absolute_error"
    trial = Trial(rival, run.data.sample(n_rows, np.random.default_rng(0)), absolute)
    ours = trial.errors(network.scores(parameters, trial.X, np.arange(trial.X.shape[0])))
    if (verdict := trial.verdict(ours)) is None:
        return at_a_glance(run) if trial.learned_nothing(ours) else ""
    whose = "its own" if rival is kernel else "a dense"
    bolder = "solver='adam', a larger width, " * (math.inf not in network.widths)
    return (
        f"The network keeps {verdict.ours:.0%} of a constant prediction's error, where {whose} "
        f"kernel keeps {verdict.theirs:.0%} on a sample{' of scaled rows' * verdict.scaled}. "
        + (_likely_causes(run, trial, verdict.scaled) or _SLOW.format(bolder))
    )


def _likely_causes(run: Run, trial: Trial, only_if_scaled: bool) -> str:
    settings, data, causes = run.descent.settings, run.data, [_wrong_rate(run)]
    loss = run.reference / data.code.n_outputs
    if not isinstance(data.code, LabelCode) and not 1 / _LARGE_LOSS < loss < _LARGE_LOSS:
        causes.append(f"The targets are {'large' if loss > 1 else 'small'}: pass normalize_y=True.")
    at_inputs, at_output = trial.mean_gaps()
    if only_if_scaled or at_inputs < _ALIKE or trial.spread_ratio() > _UNEQUAL:
        causes.append(_UNSCALED)
    if at_output < _FLAT * at_inputs:
        causes.append(
            "The layers make all rows look alike: pass a smaller depth, or an activation such as "
            "'relu' or 'tanh'."
        )
    if settings.early_stopping:
        causes.append("Early stopping may have come too soon: raise n_iter_no_change.")
    if settings.norm_penalty or settings.weight_decay:
        causes.append("The penalty may be too strong: lower norm_penalty or weight_decay.")
    return " ".join(filter(None, causes))


def _wrong_rate(run: Run) -> str:
    settings = run.descent.settings
    if (rate := settings.learning_rate) is None:
        return ""
    if 1 / _RATE_FACTOR < rate / (automatic := run.automatic_rate()) < _RATE_FACTOR:
        return ""
    advice = f"learning_rate={rate:g} is far from the automatic {automatic:.2g}: pass 'auto'"
    if settings.solver == "adam" or rate > automatic:
        return advice + "."
    return advice + ", or solver='adam' for a rate in an MLP's units. Here it is the paper's η′."
