"""The ridge's importances tell how large each feature's effect is, and its scales how rough."""

import matplotlib.pyplot as plt
import numpy as np
from common import arguments, save

from sklearn_ck import ConjugateRidge

args = arguments(__file__, __doc__)
rng = np.random.default_rng(0)
X = rng.normal(size=(40 if args.small else 600, 5))
effects = {
    "a steep line": 1.2 * X[:, 0],
    "a parabola": 0.6 * X[:, 1] ** 2,
    "a small wave": 0.7 * np.sin(3 * X[:, 2]),
    "a gentle line": 0.4 * X[:, 3],
    "none": 0 * X[:, 4],
}
model = ConjugateRidge().fit(X, sum(effects.values()) + rng.normal(0, 0.3, len(X)))
print(model.feature_importances_.round(3))

bars = {
    "true variance of the effect": np.var(list(effects.values()), axis=1),
    "feature_importances_": model.feature_importances_,
    "1 / length_scale²": model.kernel_.length_scale**-2,
}
figure, ax = plt.subplots(layout="constrained")
for i, (label, sizes) in enumerate(bars.items()):
    ax.bar(np.arange(5) + 0.27 * (i - 1), sizes / sizes.sum(), 0.27, label=label)
ax.set_xticks(range(5), effects)
ax.set(xlabel="the feature's effect on the target", ylabel="share of the total", ylim=(0, 1))
ax.set_title("Which features matter to ConjugateRidge")
ax.legend()
save(figure, args)
