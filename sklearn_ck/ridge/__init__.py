"""Kernel ridge at any size: its solvers, and two estimators."""
