"""Derivatives of the kernels by their hyperparameters."""
