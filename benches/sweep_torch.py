"""PyTorch under the names of NumPy that the sweep uses, where the two differ."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any


def as_numpy(torch: Any, device: Any) -> Any:
    """A namespace that makes its random numbers on `device`, in NumPy's types."""
    doubles = {"dtype": torch.float64, "device": device}

    def filled(value: float, size: int) -> Any:
        return torch.tensor(value, **doubles).expand(size)

    def gamma(shape: float, scale: float, size: int) -> Any:
        law = torch.distributions.Gamma(filled(shape, size), 1 / scale, validate_args=False)
        return law.sample()

    generator = SimpleNamespace(
        random=lambda size: torch.rand(size, **doubles),
        standard_normal=lambda size: torch.randn(size, **doubles),
        integers=lambda low, high, size: torch.randint(low, high, (size,), device=device),
        exponential=lambda scale, size: torch.empty(size, **doubles).exponential_(1 / scale),
        gamma=gamma,
        poisson=lambda mean, size: torch.poisson(filled(mean, size)),
    )
    same = "argmax argsort bincount concatenate cumsum einsum exp fft floor linalg log1p maximum"
    same += " mean roll searchsorted sin sqrt sum tanh unique where"
    return SimpleNamespace(
        __name__="torch",
        **{name: getattr(torch, name) for name in same.split()},
        copy=lambda a, order: a.clone(memory_format=torch.contiguous_format),
        histogram=lambda a, bins, ends: [torch.histc(a, bins, *ends)],
        max=torch.amax,
        median=lambda a, axis: torch.quantile(a, 0.5, dim=axis),
        nonzero=lambda a: torch.nonzero(a, as_tuple=True),
        random=SimpleNamespace(default_rng=lambda seed: generator),
        sort=lambda a, axis: torch.sort(a, dim=axis).values,
        std=lambda a, axis: torch.std(a, dim=axis, correction=0),
        var=lambda a, axis: torch.var(a, dim=axis, correction=0),
    )
