"""The `fused` backend: the same steps as `wasspac.learn.backends.autograd`, compiled by numba.

The modules, from the lowest level up, are `jit` (compilation), `simd` (vector instructions),
`layout` (arrays in memory), `update` (the regulariser and COCOB), `dense` and `sparse` (the forward
and backward passes), `kernel_steps` (the two loops) and `learner`. Every sum runs in a fixed order
on one thread, so the same run always gives the same bits.
"""
