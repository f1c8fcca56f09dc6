"""Past the last date, the trend goes on and the prediction interval widens."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import arguments, save

from sklearn_ck import ConjugateGPRegressor

args = arguments(__file__, __doc__)
rng, n = np.random.default_rng(1), 20 if args.small else 400
weeks = pd.DataFrame({"week": pd.date_range("2018-01-01", periods=n, freq="7D")})
years = np.arange(n) * 7 / 365.25
drift = rng.normal(0, 0.6, n).cumsum()
sales = 50 + 6 * years + 8 * np.sin(2 * np.pi * years) + drift + rng.normal(0, 1, n)

known = int(0.75 * n)
model = ConjugateGPRegressor().fit(weeks[:known], sales[:known])
future = weeks[known:]
low, high = model.predict_interval(future, coverage=0.9).T
covered = np.mean((low <= sales[known:]) & (sales[known:] <= high))

figure, ax = plt.subplots(figsize=(9, 4), layout="constrained")
ax.plot(weeks["week"][:known], sales[:known], "k.", markersize=3, label="training weeks")
ax.plot(future["week"], sales[known:], "C1.", markersize=3, label="later weeks")
ax.plot(future["week"], model.predict(future), "C0", label="forecast")
ax.fill_between(future["week"], low, high, alpha=0.25, linewidth=0, label="90% interval")
ax.set(ylabel="sales", title=f"{covered:.0%} of the later weeks are covered")
ax.legend()
save(figure, args)
