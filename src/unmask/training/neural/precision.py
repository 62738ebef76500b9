"""Matrix products in bfloat16 where the hardware has it, which makes them several times as fast."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import torch


@cache
def product_type(device: str) -> torch.dtype:
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


def quick_type(x: torch.Tensor) -> torch.dtype:
    """Only while gradients are taken. Validation and the exported graph keep float32."""
    return product_type(x.device.type) if torch.is_grad_enabled() else torch.float32


def quick_products(x: torch.Tensor) -> AbstractContextManager[Any]:
    return torch.autocast(x.device.type, torch.bfloat16, enabled=quick_type(x) == torch.bfloat16)
