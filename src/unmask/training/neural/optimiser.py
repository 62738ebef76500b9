"""Muon (Jordan et al., 2024) for weight matrices, and AdamW for everything else.

PyTorch's own Muon works in bfloat16, which most processors emulate slowly, and refuses the
four-dimensional weights of convolutions.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.93
WEIGHT_DECAY = 0.03


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - MOMENTUM)
                update = _orthogonal(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
                # Scaled to the size of an Adam update, so that both share one learning rate.
                size = 0.2 * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)


def _orthogonal(x: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    gram = x @ x.T
    scale = (gram.norm() + 1e-20).rsqrt()  # A tighter bound than the norm of x: it saves a step.
    gram, transform = gram * scale**2, torch.diag(scale.expand(len(gram)))
    # The steps act on the small square Gram matrix, and only their product on x.
    for remaining in range(3, -1, -1):
        step = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        step.diagonal().add_(3.4445)
        transform = step @ transform
        if remaining:
            gram = step @ gram @ step
    return transform @ x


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
