"""The Gram matrix of graphs: blocks on joblib's workers, and a block's tiles on threads."""

from itertools import product

import numpy as np
from tqdm.auto import tqdm

from .._base.memory import keep_freed_pages, slices
from .._base.parallel import Workers
from .._base.threads import run_in_threads
from .._base.types import Array
from ..kernel.gram import require_kernel, store
from ..kernel.loops import loops_for
from .batches import Batch, cut, merge
from .collection import Graphs
from .cost import (
    count_entries,
    require_room_and_time,
    require_room_for_nodes,
    require_room_for_tiles,
)
from .network import GraphNetwork, geometric_mean
from .tiles import Side, among_nodes, compute, prepare

#: The nodes on each side of a tile before they are merged, and the tiles on each side of a block.
#: Larger tiles merge more nodes, but the allocator hands their arrays back to the system.
_NODES, _TILES = 512, 18


def compute_gram(
    network: GraphNetwork, x: Graphs, y: Graphs | None, n_jobs: int | None, verbose: bool
) -> Array:
    """Return the kernel of each graph of `x` with each of the fitted `y`, or of its own."""
    symmetric, ours = y is None, _batches(network, x)
    theirs = ours if y is None else _batches(network, y)
    require_room_and_time(network.architecture, ours, theirs, symmetric)
    n_entries = count_entries(ours, theirs) // (1 + symmetric)
    left = _panels(_sides(network, ours, n_entries))
    right = left if symmetric else _panels(_sides(network, theirs, n_entries))
    unit = geometric_mean(np.concatenate([side.norms for panel in right for side in panel]))
    tasks = [
        (a, b, symmetric and i == j, unit)
        for (i, a), (j, b) in product(enumerate(left), enumerate(right))
        if i <= j or not symmetric
    ]
    result = np.empty((len(x), len(x if y is None else y)))
    bar = tqdm(desc="Gram matrix", total=len(tasks), unit="block", disable=not verbose)
    with bar, Workers(n_jobs if len(tasks) > 1 else 1, shared=(network, n_entries)) as workers:
        for block, (a, b, *_) in zip(workers.run(_block, tasks), tasks, strict=True):
            store(result, result if symmetric else None, (_span(a), _span(b)), block, False)
            bar.update()
    return result


def compute_node_kernel(network: GraphNetwork, graph: Graphs) -> Array:
    """Return the kernel among the nodes of one graph."""
    require_kernel(network.architecture)
    n_nodes = int(graph.starts[-1])
    require_room_for_nodes(n_nodes, 0)  # Merging takes time, so the result is checked before it.
    (piece,) = cut(network, graph, n_nodes)
    batch = merge(network, piece)
    require_room_for_nodes(n_nodes, max(batch.maps[-1].shape))
    return among_nodes(network, loops_for(count_entries([batch], [batch])), batch)


def check_graphs(network: GraphNetwork, graphs: Graphs) -> None:
    """Refuse graphs that every Gram matrix would refuse."""
    _sides(network, _batches(network, graphs), 0)


def _batches(network: GraphNetwork, graphs: Graphs) -> list[Batch]:
    require_kernel(network.architecture)
    batches = [merge(network, piece) for piece in cut(network, graphs, _NODES)]
    require_room_for_tiles(batches)
    return batches


def _sides(network: GraphNetwork, batches: list[Batch], n_entries: int) -> list[Side]:
    """Prepare batches for a job on so many more numbers."""
    keep_freed_pages()
    loops = loops_for(n_entries + sum(count_entries([batch], [batch]) for batch in batches))
    sides: dict[int, Side] = {}

    def work(i: int) -> None:
        sides[i] = prepare(network, loops, batches[i])

    run_in_threads(work, range(len(batches)))
    return [sides[i] for i in range(len(batches))]


def _block(
    job: tuple[GraphNetwork, int], left: list[Side], right: list[Side], same: bool, unit: float
) -> Array:
    network, loops = job[0], loops_for(job[1])
    keep_freed_pages()
    block = np.empty([sum(len(side.norms) for side in panel) for panel in (left, right)])

    def work(pair: tuple[int, int]) -> None:
        i, j = pair
        tile = _place(left, i), _place(right, j)
        values = compute(network, loops, left[i], right[j], unit)
        store(block, block if same else None, tile, values, same and i == j)

    pairs = product(range(len(left)), range(len(right)))
    run_in_threads(work, [(i, j) for i, j in pairs if i <= j or not same])
    return block


def _panels(sides: list[Side]) -> list[list[Side]]:
    return [sides[part] for part in slices(len(sides), _TILES)]


def _span(panel: list[Side]) -> slice:
    """Return a panel's graphs in the whole list."""
    return slice(panel[0].batch.graphs.start, panel[-1].batch.graphs.stop)


def _place(panel: list[Side], i: int) -> slice:
    """Return a batch's graphs within its panel."""
    graphs, first = panel[i].batch.graphs, panel[0].batch.graphs.start
    return slice(graphs.start - first, graphs.stop - first)
