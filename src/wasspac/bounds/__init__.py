"""The paper's theorems, and certificates on the error rate that follow from them.

    theorems       Theorems 1–4 and 6, Corollaries 5 and 7
    transport      the Wasserstein distance between discrete posteriors
    lipschitz      Lemmas 8 and 9, and the margin metric
    margins        margins, the ramp loss and the error rate
    certificates   paper, transfer and hold-out certificates of given models
    recipe         `certify(x, y)`: train a linear model together with its certificates
    diagnostics    the same formulas on the models of Algorithms 1 and 2
    study          all of it as tasks of the workflow

Import from the modules: this package loads nothing, so that planning a workflow stays quick.
"""
