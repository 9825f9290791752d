"""Take a GPU's launches out of a step. On any other device, the same functions run as they are."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")
_RECORDING = threading.Lock()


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
        """On the caller's stream, whose workspace it keeps, unless that is the default one."""
        saved, own = [tensor.clone() for tensor in self.state], torch.cuda.current_stream()
        stream = torch.cuda.Stream() if own == torch.cuda.default_stream() else own
        stream.wait_stream(own)
        graph = torch.cuda.CUDAGraph()
        with _RECORDING, torch.cuda.stream(stream):
            for _ in range(2):  # compiling, and libraries' set-up, cannot be recorded
                self.function()
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self.result = self.function()
        own.wait_stream(stream)
        for tensor, value in zip(self.state, saved, strict=True):
            tensor.copy_(value)
        del self.function  # it refers to this object's owner, which would outlive its last use
        return graph
