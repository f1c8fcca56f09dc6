"""The kernel on tables: a sum of terms, each with its hyperparameters and their gradients."""
