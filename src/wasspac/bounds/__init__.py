"""The paper's theorems, and the certificates that follow from them.

There are five public modules:

    theorems       Theorems 1–4 and 6, Corollaries 5 and 7
    transport      the Wasserstein distance between discrete posteriors
    lipschitz      Lemmas 8 and 9, and the margin metric
    certificates   paper, transfer and hold-out certificates of given models
    recipe         `certify(x, y)`: train a linear model together with its certificates

`choices`, `margins`, `regression`, `replays` and `streams` serve the rest of wasspac, and the
others only this package.

Import from the modules: this package loads nothing, so that planning a workflow stays quick.
"""
