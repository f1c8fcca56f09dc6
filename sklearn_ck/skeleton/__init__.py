"""Activations, the graph and the embeddings: everything that defines an architecture."""
