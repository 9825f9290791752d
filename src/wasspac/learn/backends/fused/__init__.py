"""The `fused` backend: the same steps as `wasspac.learn.backends.autograd`, compiled by numba.

The modules, from the lowest level up, are `jit` (compilation), `simd` (vector instructions),
`exponential`, `layout` (arrays in memory), `update` (the regulariser and COCOB), `dense` and
`sparse` (the forward and backward passes), `kernel_steps` (the loops) and `learner`. Every sum runs
in a fixed order on one thread, and no maths library is called, so a run gives the same bits on
every machine.
"""
