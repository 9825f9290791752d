"""Algorithm 1 and ERM with Adam in place of COCOB. `lr` sweeps as any key does:

./run compare --config plugin=examples/adam.py protocol=corrected preset=table1 models=linear \
    datasets=yeast seeds=3 methods=batch,batch_adam,erm_adam baseline=erm_adam lr=0.01,0.1
"""

import torch

from wasspac import Method

METHODS = [
    Method("batch_adam", base="batch", optimiser=torch.optim.Adam, keys={"lr": 0.01}),
    Method("erm_adam", base="erm", optimiser=torch.optim.Adam, keys={"lr": 0.01}),
]
