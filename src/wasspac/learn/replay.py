"""Take a GPU's launches out of a step. On any other device, the same functions run as they are."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")


@cache
def fused(function: Callable[..., None], device: str) -> Callable[..., None]:
    """The function's elementwise operations as one kernel, which reads each array once."""
    compiled: Any = torch.compile(function) if device.startswith("cuda") else function
    return compiled


class Replay(Generic[Result]):
    """A function whose operations are recorded once, as a CUDA graph, and then launched together.

    It must read its inputs from tensors that stay in place, and change none but those in `state`.
    Each call's result overwrites the last one's.
    """

    def __init__(self, function: Callable[[], Result], state: Sequence[Tensor]) -> None:
        self.function, self.state = function, state
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> Result:
        if not self.state[0].is_cuda:
            return self.function()
        with torch.cuda.device(self.state[0].device):
            self.graph = self.graph or self._record()
            self.graph.replay()
        return self.result

    def _record(self) -> torch.cuda.CUDAGraph:
        saved, aside = [tensor.clone() for tensor in self.state], torch.cuda.Stream()
        aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(aside):  # compiling, and libraries' set-up, cannot be recorded
            for _ in range(2):
                self.function()
        torch.cuda.current_stream().wait_stream(aside)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=aside):
            self.result = self.function()
        for tensor, value in zip(self.state, saved, strict=True):
            tensor.copy_(value)
        return graph
