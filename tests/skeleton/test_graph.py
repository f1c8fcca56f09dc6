"""Skeletons as values, and their sizes."""

import pickle

import pytest

from sklearn_ck import Activation, Skeleton

from ..helpers import SKIPS

GRID = Skeleton.grid(8, 6)
SIZES = [
    (Skeleton.fully_connected(), (1, 3, 3, 1)),
    (Skeleton.fully_connected(10_000), (1, 10_000, 10_000, 1)),
    (Skeleton.fully_connected(2, ["erf", Activation("tanh", gain=2)]), (1, 2, 2, 1)),
    (Skeleton.grid(9).conv(3, stride=2).dense(), (9, 5, 2, 12)),
    (GRID.conv((3, 2), (1, 2), shared=False).dense("erf").dense(), (48, 20, 3, 108)),
    (GRID.conv(3, 2, "circular").dense(), (48, 13, 2, 108)),
    (Skeleton.grid(2).conv(5, padding="same").dense(), (2, 3, 2, 4)),
    (SKIPS, (3, 3, 3, 18)),
]


@pytest.mark.parametrize(("skeleton", "sizes"), SIZES)
def test_sizes(skeleton, sizes):
    assert (skeleton.n_inputs, skeleton.n_nodes, skeleton.depth, skeleton.comp) == sizes


@pytest.mark.parametrize("skeleton", [skeleton for skeleton, _ in SIZES])
def test_a_skeleton_is_a_value(skeleton):
    before = repr(skeleton)
    for twin in (eval(before), pickle.loads(pickle.dumps(skeleton))):
        assert twin == skeleton and hash(twin) == hash(skeleton)
    assert skeleton.dense() != skeleton
    assert repr(skeleton) == before
    with pytest.raises(AttributeError):
        skeleton.depth = 1


def test_a_skeleton_does_not_follow_its_arguments():
    graph = {"out": ("relu", [0, 1])}
    skeleton = Skeleton.from_graph(graph)
    graph["out"][1].append(2)
    assert pickle.loads(pickle.dumps(skeleton)).n_inputs == 2


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"a": (None, [0, "b"]), "b": (None, ["a"]), "out": (None, ["b"])}, "cycle.*'a'"),
        ({"out": (None, ["ghost"])}, "unknown node 'ghost'"),
        ({"a": (None, [0]), "b": (None, [0])}, "several outputs.*'a', 'b'"),
        ({"out": (None, [0, 2])}, "Input node 1 .*unused"),
        ({"out": (None, [0, 0])}, "duplicates"),
        ({"out": (None, [])}, "predecessors"),
        ({}, "graph="),
    ],
)
def test_a_broken_graph_is_refused_by_name(graph, message):
    with pytest.raises(ValueError, match=message):
        Skeleton.from_graph(graph)


def test_operations_add_no_depth_and_no_nodes():
    skeleton = Skeleton.grid(8, 8).pool(2).conv(2).pool(2, stride=1).normalize().flatten().dense()
    assert (skeleton.depth, skeleton.n_nodes, skeleton.comp) == (2, 10, 4)
    assert repr(skeleton).endswith(
        ".pool(2).conv(2).pool(2, stride=1).normalize().flatten().dense()"
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda s: s.conv(2, skip=1), "number of earlier layers"),
        (lambda s: s.conv(2).conv(2, skip=1), "equal shape"),
        (lambda s: s.conv(1).normalize().conv(1, skip=1), "crosses no pool"),
        (lambda s: s.conv(1).conv(1, skip=1, skip_fraction=1.5), "skip_fraction"),
        (lambda s: s.conv(1).dense(skip=-1), "skip=-1"),
        (lambda s: s.pool(5), "no larger than the grid"),
        (lambda s: s.pool(2, padding="reflect"), "padding"),
        (lambda s: s.global_pool().conv(1), "global_pool leaves none"),
        (lambda s: s.dense().pool(1), "pool needs a grid"),
    ],
)
def test_bad_operations_and_skips_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build(Skeleton.grid(4, 4))
