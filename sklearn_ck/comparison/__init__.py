"""A network beside its kernel class, by cross-validation."""
