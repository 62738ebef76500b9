"""A training step as a CUDA graph, since its many kernels take longer to start than to run."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

PLAIN_CALLS = 2  # They let the libraries choose their kernels, and the optimisers make their state.


class Replayed:
    """Records `work` once for each shape of its input, and from then on replays that.

    So `work` may not wait for a result, and whatever changes between calls must be in a tensor.
    """

    def __init__(self, work: Callable[[Tensor], None]) -> None:
        self._work = work
        self._calls: Counter[torch.Size] = Counter()
        self._recorded: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self._memory, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def __call__(self, given: Tensor) -> None:
        self._calls[given.shape] += 1
        if self._calls[given.shape] <= PLAIN_CALLS:
            self._work(given)
            return
        if given.shape not in self._recorded:
            graph, held = self._recorded[given.shape] = torch.cuda.CUDAGraph(), given.clone()
            with torch.cuda.graph(graph, self._memory, self._stream, "thread_local"):
                self._work(held)
        graph, held = self._recorded[given.shape]
        held.copy_(given)
        graph.replay()
