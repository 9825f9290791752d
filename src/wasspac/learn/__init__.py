"""Models, COCOB and the paper's algorithms.

algorithm_1, algorithm_2, baselines   the objectives, as the paper states them
outside                               the baselines from scikit-learn
methods, plugins                      the methods that a table can show: built in, and a user's
models, cocob                         the models and the optimiser
driver                                epochs, row order, checkpoints and curves
interface, backends                   the backends, which take the steps
"""
