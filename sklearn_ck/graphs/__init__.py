"""Graphs as data: the kernels of graph networks, and their random features."""
