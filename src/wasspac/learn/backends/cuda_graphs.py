"""Reduce the GPU kernel launches in a step. On any other device, functions run unchanged."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from wasspac.errors import warn

Result = TypeVar("Result")
_RECORDING = threading.Lock()


@cache
def fused(function: Callable[..., None], device: str) -> Callable[..., None]:
    """Compile the function's elementwise operations into one kernel that reads each array once.

    Compiling needs a C compiler and Python's headers. Without them, the function runs as it is.
    """
    if not device.startswith("cuda"):
        return function
    from torch._dynamo.exc import TorchDynamoException

    chosen: Any = torch.compile(function)

    def call(*arguments: Any, **named: Any) -> None:
        nonlocal chosen
        try:
            chosen(*arguments, **named)
        except TorchDynamoException as error:  # it is raised before any tensor has changed
            warn(
                "COCOB's update runs unfused, and so slower, because torch could not compile it. "
                f"Install a C compiler and Python.h. The error was: {str(error).splitlines()[0]}"
            )
            (chosen := function)(*arguments, **named)

    return call


class Replay(Generic[Result]):
    """A function whose operations are recorded once, as a CUDA graph, and then launched together.

    The function must read its inputs from tensors that stay in place, and may change only the
    tensors in `state`. Each call's result overwrites the previous result.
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
        """Record the graph on the caller's stream, or on a new one if that is the default stream.

        The graph keeps the workspace of the stream on which it is recorded.
        """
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
        del self.function  # the function refers to this object's owner, and would keep it alive
        return graph
