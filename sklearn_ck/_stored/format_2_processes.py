"""From format 2 to format 3: the two Gaussian process estimators."""

from dataclasses import replace

import numpy as np

from .._base.types import Array
from ..gaussian_process.classifier import ConjugateGPClassifier
from ..gaussian_process.fitting import Fit
from ..gaussian_process.kernel.additive import Additive
from ..gaussian_process.kernel.features import Features, Layout, TrainingRows
from ..gaussian_process.kernel.network import Network
from ..gaussian_process.kernel.table_kernel import TableKernel
from ..gaussian_process.likelihoods import Counts, Gamma, Gaussian
from ..gaussian_process.likelihoods.base import Likelihood
from ..gaussian_process.likelihoods.logistic import Logistic
from ..gaussian_process.model import Model, Process
from ..gaussian_process.noise import Noise, Shape
from ..gaussian_process.plan import Options
from ..gaussian_process.readout import Readout
from ..gaussian_process.regressor import ConjugateGPRegressor
from ..gaussian_process.solvers.base import Posterior
from ..gaussian_process.solvers.blocks import Atlas
from ..gaussian_process.solvers.exact import ExactPosterior
from ..gaussian_process.solvers.levels import SplitKernel
from ..gaussian_process.solvers.local_posterior import LocalPosterior, blocks_to_keep
from ..gaussian_process.summary import Measurements
from ..gaussian_process.warm_start import Origin
from ..table.encoding import Encoding
from ..tuning.observations import Observations
from .format_2_records import EncodedRows, IntervalsToHoldOut, PairCounts, Rereading, TwoProcesses
from .format_2_tables import Old, OldTable
from .formats import State, migrates

#: From an output in ±1 to the one-hot outputs, less their ½.
HALVES = np.array([[-0.5, 0.5]])


@migrates(ConjugateGPRegressor, from_format=2)
def _regressor(state: State) -> None:
    if "_model" not in state:
        return
    quantity, old, units = state.pop("_quantity"), OldModel.of(state), ("_shift", "_unit")
    likelihood = _likelihood(quantity, *map(state.pop, units))
    rows = TrainingRows(old.groups, old.table.values(quantity.values[old.order]))
    fit = state["_fit"] = old.fit(likelihood, old.process(quantity.amplitude, rows))
    events, noise = old.model.task.events, getattr(quantity, "noise", None)
    if noise is not None:
        sizes = OldModel(noise.sizes, old.table).process()
        noise = Noise(sizes, [Shape(noise.residuals, noise.scores)])
    seen = Observations(
        *(old.numbers[events.places], events.targets, np.zeros(len(events.places), int)),
        *(events.full_weights, events.weights, np.ones(len(events.places))),
    )
    state["_intervals"] = IntervalsToHoldOut(fit, [], noise, None, observations=seen)


@migrates(ConjugateGPClassifier, from_format=2)
def _classifier(state: State) -> None:
    if "_model" in state:
        old = OldModel.of(state)
        process = _two_processes(old) if len(old.model.posteriors) > 1 else old.process()
        state.update(_fit=old.fit(Logistic(), process), _offsets=np.zeros(len(process.mean)))


class OldModel:
    """Converts the parts of a model. Its rows were sorted, and now follow its shuffled events."""

    def __init__(self, model: Old, table: OldTable) -> None:
        self.model, self.table, self._space = model, table, model.task.learner.space
        groups, places = vars(self._space.groups), model.task.events.places
        self.groups = [table.group(*pair) for pair in groups["_lines"] + groups["_marks"]]
        self._is_rank = np.array([name == "steps" for _, name in groups["_marks"]], bool)
        #: Each new row's old number, and each old row's new one.
        self.order = places[np.sort(np.unique(places, return_index=True)[1])]
        self.numbers = np.argsort(self.order)

    @classmethod
    def of(cls, state: State) -> "OldModel":
        """Take the model out of an estimator's state."""
        model, _, _ = map(state.pop, ("_model", "_setting", "_keys"))
        unknown: list[float | None] = [None] * len(state["_columns"])
        state["_measurements"] = Measurements(None, unknown, unknown, [])
        return cls(model, OldTable(state.pop("_columns"), model.task.learner.space.groups.features))

    def fit(self, likelihood: Likelihood, process: Process) -> Fit:
        """Return the fit with one process. It cannot serve a warm start."""
        events, old = self.model.task.events, self.model.task.learner.options
        totals = np.cumsum(events.masses)
        chosen = np.searchsorted(totals, (np.arange(1000) + 0.5) / 1000 * totals[-1])
        rows, counts = np.unique(self.numbers[events.places[chosen]], return_counts=True)
        return Fit(
            Encoding(self.table.columns, self.groups),
            Model(likelihood, [process], None, (rows, counts / 1000)),
            Options(old.solver, old.budget, old.n_jobs, old.seed, old.verbose),
            np.full(len(process.mean), np.median(events.counts / events.full_weights)),
            Origin((), np.zeros(0, np.uint64)),
        )

    def process(self, amplitude: float = 1.0, rows: TrainingRows | None = None) -> Process:
        """Return the process whose outputs were intercept + factor·posterior."""
        factor, intercept = self.model.factors[0], self.model.intercept
        posterior = self.posterior(0, self._space.groups.columns, np.eye(len(intercept)), rows)
        readout = Readout(np.inf, factor * np.eye(len(intercept)), np.zeros(len(intercept)))
        return Process(posterior, intercept / factor, amplitude, readout)

    def posterior(
        self, i: int, columns: Array, outputs: Array, rows: TrainingRows | None = None
    ) -> Posterior:
        """Return one, given its groups' `columns`, with its coefficients times `outputs`."""
        old = self.model.posteriors[i]
        kernel = self._kernel(old.kernel, columns, self.model.variables[i])
        if rows is None:
            rows = EncodedRows(self.groups, np.zeros((0, 0)), self._features(old.rows)[self.order])
        places = np.argsort(self.numbers[old.order])
        common = kernel, rows, old.noise[places], old.coef[places] @ outputs
        if old.atlas is None:
            return ExactPosterior(*common)
        atlas, pulls, n_marks = old.atlas, old.atlas.pulls, max(len(self._is_rank), 1)
        codes, marks = np.divmod(atlas.levels, n_marks)
        levels = codes * np.sum(~self._is_rank) + np.cumsum(~self._is_rank)[marks] - 1
        anchors, arrays = self._features(atlas.anchors), (pulls.data, pulls.indices, pulls.indptr)
        return LocalPosterior(
            *common,
            Atlas(kernel.inner, anchors, atlas.axes, atlas.centres, levels, arrays),
            np.split(self.numbers[old.order], old.bounds[1:-1]),
            self._features(old.landmarks),
            old.landmark_coef @ outputs,
            old.mixer,
            blocks_to_keep(
                self.model.task.learner.options.budget, np.diff(old.bounds).max(), len(old.mixer)
            ),
            SplitKernel(kernel, np.zeros(0, int), [], anchors[:1]),
            np.zeros((0, outputs.shape[1])),
            np.zeros(0),
        )

    def _features(self, rows: Old) -> Features:
        """Ranks and codes were mixed, and now the ranks come first."""
        centres = rows.centres[:, np.argsort(~self._is_rank, kind="stable")]
        ranks, codes = rows.marks[:, self._is_rank], rows.marks[:, ~self._is_rank]
        return Features(rows.lines, ranks, codes, centres)

    def _kernel(self, old: Old, columns: Array, variables: Array) -> TableKernel:
        """Theta keeps what was learned, and each term's layout has the rest of its weights."""
        n, n_lines = len(columns), len(columns) - len(self._is_rank)
        order = np.r_[:n_lines, n_lines + np.argsort(~self._is_rank, kind="stable")]
        n_given = self._space.n_columns
        n_columns = int(max(n_given, columns.max(initial=0) + 1))
        shared, relevance, own, entries = np.split(variables, np.cumsum([6, n_given, 2 * n]))
        relevance, own = np.pad(relevance, (0, n_columns - n_given)), own.reshape(2, n)[:, order]
        rest = np.log(old.weights[:, order]) - own - shared[2:4, None] - relevance[columns[order]]
        shape = (
            old.depth,
            old.activation,
            n_columns,
            columns[order],
            np.ones(n, int),
            np.zeros(n, bool),
        )
        first, second = (
            Layout(*shape, logs, n_lines) for logs in rest - [[0], [Additive.log_scale]]
        )
        network = Network(first, relevance, np.r_[shared[1:3], 0, own[0], entries])
        additive = Additive(second, relevance, np.r_[shared[3], 0, own[1]], constant=0.0)
        return TableKernel([network, additive], float(shared[0]))


def _likelihood(quantity: Old, shift: float, unit: float) -> Likelihood:
    name, whole = type(quantity.likelihood).__name__, bool(quantity.step)
    if name == "Counts":
        return Counts(shift, unit, k=quantity.likelihood.k, whole=whole, rates=whole)
    return Gamma(shift, unit) if name == "Gamma" else Gaussian(shift, unit)


def _two_processes(old: OldModel) -> TwoProcesses:
    """Early in format 2 both read the rows alike, and the first had no link."""
    model, space = old.model, old.model.task.learner.space
    first, second = (Readout(np.inf, factor * np.eye(2), np.zeros(2)) for factor in model.factors)
    first, mean = replace(first, intercepts=model.intercept @ HALVES), np.zeros(2)
    columns, owners, rereading = space.groups.columns, np.eye(space.n_columns), None
    if hasattr(model, "second"):  # The link was half the difference of two soft logarithms.
        matrix = model.factors[0] * np.arcsinh(10) * HALVES.T @ HALVES
        first, mean = replace(first, knee=0.1, matrix=matrix), 0.5 + model.mean @ HALVES
        state = vars(model.second.groups)
        pairs, columns, rereading = state["_pairs"], state["columns"].copy(), _rereading(state)
        columns[state["names"] == "pair"] = space.n_columns + np.arange(len(pairs))
        owners = np.vstack([owners, owners[pairs].mean(axis=1)])
    other = Process(old.posterior(1, columns, HALVES), np.zeros(2), 1.0, second)
    posterior = old.posterior(0, space.groups.columns, HALVES)
    return TwoProcesses(posterior, mean, 1.0, first, other, rereading, owners)


def _rereading(state: State) -> Rereading:
    names, counts = ("_salts", "_hashes", "_counts", "_centre", "_spread"), state["_company"]
    return Rereading(
        *(state["_scored"].astype(int), state["_kept"], 2 * state["_ranked"]),
        (state["_ranks"], state["_scores"]),
        counts and PairCounts(*(getattr(counts, name) for name in names)),
    )
