"""Algorithm 1 with a small convolutional network, for the two MNISTs:

./run --config plugin=examples/cnn.py protocol=practical preset=table1 models=linear \
    datasets=mnist methods=batch,batch_cnn K=2 epsilons=1/m steps=2000 cocob_alpha=100
"""

from torch import nn

from wasspac import Method


def cnn(features: int, classes: int, channels: int) -> nn.Module:
    side = round(features**0.5)
    return nn.Sequential(
        nn.Unflatten(1, (1, side, side)),
        nn.Conv2d(1, channels, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Conv2d(channels, 2 * channels, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(2 * channels * ((side + 3) // 4) ** 2, classes),
    )


METHODS = [Method("batch_cnn", base="batch", model=cnn, keys={"channels": 8})]
