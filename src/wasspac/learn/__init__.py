"""Models, COCOB and the paper's algorithms.

algorithm_1, algorithm_2, baselines   the objectives, as the paper states them
methods, plugins                      what a table can show: built in, and a user's
driver                                epochs, row order, checkpoints and curves
interface, autograd, fused, stacked   the backends, which take the steps
"""
