"""The finite network of a skeleton, Algorithm 1, and their estimators."""
