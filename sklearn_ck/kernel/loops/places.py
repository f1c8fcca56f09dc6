"""The pairs of positions in a block of covariances."""

from typing import NamedTuple

from ..._base.types import Array


class Places(NamedTuple):
    """Entry (i, j) pairs position (p_row[i], p_column[j]) with (q_row[i], q_column[j]).

    In one lane, `q_row` and `p_column` may both be a single position, which serves all entries.
    """

    p_row: Array
    q_row: Array
    p_column: Array
    q_column: Array

    @property
    def equal(self) -> Array:
        """Where p = q."""
        return (self.p_row == self.q_row)[:, None] & (self.p_column == self.q_column)

    def pick(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the image `x` at each p, and `y` at each q."""
        return x[self.p_row[:, None], self.p_column], y[self.q_row[:, None], self.q_column]
