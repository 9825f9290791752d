"""Print the numerics version and a checksum of runs with every shape of tile."""

import hashlib

import numpy as np

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn.algorithm_1 import algorithm_1
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.backends import open_backend
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network
from wasspac.runs.run import NUMERICS_VERSION


def pattern(n, modulus):
    return ((np.arange(n) ** 2 % modulus - modulus // 2) / 256).astype(np.float32)


class Fixed(Network):
    def start(self):
        return pattern(self.size, 61)


checksum = hashlib.sha256()
hyperparameters = Hyperparameters(epochs=20, batch_size=37, cocob_alpha=100, output_scale=False)
for sizes, every in [((21, 3), 5), ((21, 10), 1), ((21, 19), 1), ((21, 40, 12, 5), 1)]:
    x = (pattern(90 * 21, 97) * (np.arange(90 * 21) % every == 0)).reshape(90, 21)
    backend = open_backend("fused", Fixed(sizes, hyperparameters), hyperparameters)
    sample = TrainingSet(backend, x, np.arange(90) % sizes[-1])
    learner = algorithm_2(Stream(sample, np.arange(20)))
    checksum.update(algorithm_1(sample, 4, 0.05)[0].w.tobytes())
    checksum.update(learner.weights().w.tobytes())
print(NUMERICS_VERSION, checksum.hexdigest()[:16])
