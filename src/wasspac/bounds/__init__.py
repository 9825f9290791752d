"""The paper's theorems, and the certificates that follow from them.

    theorems       Theorems 1–4 and 6, Corollaries 5 and 7
    transport      the Wasserstein distance between discrete posteriors
    lipschitz      Lemmas 8 and 9, and the margin metric
    margins        margins, the ramp loss and the error rate
    certificates   paper, transfer and hold-out certificates of given models
    recipe         `certify(x, y)`: train a linear model together with its certificates
    regression     Theorems 1 and 2 for a linear regression with heavy tails
    online         Theorems 3 and 4, and the prequential bound, kept along a stream
    diagnostics    the same formulas on the models of Algorithms 1 and 2
    study          all of it as tasks of the workflow
    theory         the target `theory`: the bounds against risks that are known

Import from the modules: this package loads nothing, so that planning a workflow stays quick.
"""
