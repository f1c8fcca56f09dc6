"""Digits at random places on a larger canvas: pooling is what makes convolutions pay."""

import numpy as np
from common import arguments, save
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ck import ConjugateKernel, ConjugateRidgeClassifier, Skeleton, SkeletonFeatures

args = arguments(__file__, __doc__)
digits, rng = load_digits(), np.random.default_rng(0)
images = np.zeros((len(digits.target), 12, 12), np.float32)
for image, digit in zip(images, digits.images, strict=True):
    top, left = rng.integers(5, size=2)
    image[top : top + 8, left : left + 8] = digit / 8
order = rng.permutation(len(images))
X, y = images.reshape(len(images), -1)[order], digits.target[order]
sizes, test = (
    ([20, 30], slice(-9, None)) if args.small else ([50, 100, 200, 400], slice(-400, None))
)

windows = Skeleton.grid(12, 12).conv(6)
pooled = windows.global_pool().normalize()


def exact(skeleton):
    return ConjugateRidgeClassifier(ConjugateKernel(skeleton=skeleton, embedding="raw"))


features = SkeletonFeatures(skeleton=pooled, width=1024, embedding="raw", random_state=0)
models = {
    "pooled kernel": exact(pooled),
    "1,024 of its features": make_pipeline(
        features, StandardScaler(), ConjugateRidgeClassifier(learn_scales=False)
    ),
    "convolution without a pool": exact(windows.flatten().normalize()),
    "dense kernel": ConjugateRidgeClassifier(learn_scales=False),
}
figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4), layout="constrained")
left.imshow(np.block([[images[4 * i + j] for j in range(4)] for i in range(4)]), cmap="gray_r")
left.set(xticks=[], yticks=[], title="Shifted digits")
for name, model in models.items():
    scores = [model.fit(X[:n], y[:n]).score(X[test], y[test]) for n in sizes]
    right.plot(sizes, scores, "o-", label=name)
right.set(xscale="log", xlabel="training images", ylabel="test accuracy", ylim=(0, 1))
right.set_xticks(sizes, map(str, sizes))
right.minorticks_off()
figure.legend(loc="outside lower center", ncols=4, fontsize="small")
save(figure, args)
