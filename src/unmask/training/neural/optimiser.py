"""Muon (Jordan et al., 2024) for weight matrices, and AdamW for everything else.

PyTorch's own Muon works in bfloat16 even where that is emulated slowly, and refuses the
four-dimensional weights of convolutions.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from unmask.training.neural.precision import product_type

MOMENTUM = 0.93
WEIGHT_DECAY = 0.03


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        alike = defaultdict(list)  # Matrices of one shape share their products.
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
        for weights in alike.values():
            updates = _orthogonal(torch.stack([self._direction(weight) for weight in weights]))
            # Scaled to the size of an Adam update, so that both share one learning rate.
            size = 0.2 * max(updates.shape[1:]) ** 0.5
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)

    def _direction(self, weight: Any) -> Tensor:
        if not (state := self.state[weight]):
            state["momentum"] = torch.zeros_like(weight)
        state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
        direction = weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1)
        return direction.to(product_type(weight.device.type))


def _orthogonal(x: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value of each matrix near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    for step in range(4):
        gram = x @ x.mT
        if not step:  # A tighter bound than the norm of x: it saves a step.
            scale = (torch.linalg.matrix_norm(gram.float(), keepdim=True) + 1e-30).rsqrt()
            x, gram = x * scale.to(x.dtype), gram * scale.square().to(x.dtype)
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445
        )
    return x


def optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        is_matrix = "weight" in name and parameter.ndim > 1 and parameter[0].numel() >= 16
        (matrices if is_matrix else others).append(parameter)
    return [
        Muon(matrices),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]
