"""Choosing hyperparameters from the data: samples, criteria, priors and calibration."""
