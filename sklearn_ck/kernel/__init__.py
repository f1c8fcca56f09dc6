"""Definition 4 on tiles of row pairs, its tables, and the two scikit-learn kernels."""
