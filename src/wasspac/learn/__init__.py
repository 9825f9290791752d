"""Models, COCOB and the paper's algorithms, on the backends `torch` and `fused`."""
