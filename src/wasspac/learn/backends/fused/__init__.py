"""The `fused` backend: the same steps as `wasspac.learn.backends.autograd`, compiled by numba.

From the bottom up: `simd` (vector instructions), `layout` (where numbers live), `update` (the
reg and COCOB), `dense` and `sparse` (forward and backward), `steps` (the two loops), `learner`.
Every sum runs in a fixed order on one thread, so the bits depend on nothing but the run.
"""
