"""The kernels of skeletons whose variances are not all 1: pools, skips, zeros and raw rows."""
