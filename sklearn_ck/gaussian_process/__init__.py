"""The infinite network as a Gaussian process on tables."""
