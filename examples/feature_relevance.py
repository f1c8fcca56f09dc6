"""Length scales learned by marginal likelihood tell which features matter."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import WhiteKernel
from sklearn.preprocessing import scale

from sklearn_ck import ConjugateKernel

args = arguments(__file__, __doc__)
warnings.simplefilter("ignore", ConvergenceWarning)  # A useless feature's scale reaches its bound.
X, y = make_friedman1(30 if args.small else 300, noise=1, random_state=0)  # Reads columns 0 to 4.

kernel = 1.0 * ConjugateKernel(length_scale=np.ones(10)) + WhiteKernel(0.1)
process = GaussianProcessRegressor(kernel, normalize_y=True).fit(scale(X), y)
relevance = 1 / process.kernel_.k1.k2.length_scale
print(relevance.round(3))

figure, ax = plt.subplots(layout="constrained")
ax.bar(range(5), relevance[:5], label="in the target's formula")
ax.bar(range(5, 10), relevance[5:], label="noise")
ax.set(xlabel="feature", xticks=range(10), ylabel="1 / length scale")
ax.set_title("Relevance on Friedman's first problem")
ax.legend()
save(figure, args)
