"""The cells of a table: the leading bits of a gap, as a float, are the number of its cell."""

import numpy as np

SHIFT = 52 - 10  # Keeps ten bits of the mantissa: 1,024 cells in every octave.
OFFSET = 2.0**-18  # Added to a gap, so that cells stop shrinking.
FIRST, LAST = (np.array([OFFSET, 2.0]).view(np.int64) >> SHIFT).tolist()
EDGES = (np.arange(FIRST, LAST + 1, dtype=np.int64) << SHIFT).view(np.float64) - OFFSET
