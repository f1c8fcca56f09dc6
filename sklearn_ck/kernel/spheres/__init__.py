"""The kernels of skeletons whose variances are all 1: functions of correlations alone."""
