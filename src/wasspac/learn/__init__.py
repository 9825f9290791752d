"""Models, COCOB and the paper's algorithms.

algorithm_1, algorithm_2, baselines   the objectives, as the paper states them
kl, outside                           the paper's KL rival, and the baselines from scikit-learn
least_deviations                      Algorithm 1's linear regression, solved to a tolerance
declaration, problem                  how a method is declared, and what it trains on
methods, plugins                      the methods that a table can show: built in, and a user's
models, cocob                         the models and the optimiser
driver                                epochs, row order, checkpoints and curves
interface, backends                   the backends, which take the steps
"""
