"""Whole programs in plain array code, for any namespace `xp`.

Each is a step from some arrays to new ones, which may be repeated. The first is the answer.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Arrays = tuple[Any, ...]


@dataclass
class Program:
    name: str
    step: Callable[..., Arrays]
    steps: int
    make_inputs: Callable[[], Arrays]


def assigned(array: Any, key: Any, value: Any) -> Any:
    if hasattr(array, "at"):  # JAX's arrays are immutable.
        return array.at[key].set(value)
    array[key] = value
    return array


def heat(xp: Any, u: Any) -> Arrays:
    new = 0.2 * (u[1:-1, 1:-1] + u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return (assigned(u, (slice(1, -1), slice(1, -1)), new),)


def normal_cdf(xp: Any, x: Any) -> Any:
    k = 1 / (1 + 0.2316419 * xp.abs(x))
    series = k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    )
    tail = 0.39894228 * xp.exp(-0.5 * x * x) * series
    return xp.where(x > 0, 1 - tail, tail)


def option_prices(xp: Any, spot: Any, strike: Any, years: Any) -> Arrays:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    call = spot * normal_cdf(xp, d1) - discounted * normal_cdf(xp, d1 - spread)
    return call, call - spot + discounted


def softmax_of(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def softmax(xp: Any, x: Any) -> Arrays:
    return (softmax_of(xp, x),)


def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Arrays:
    deviation = x - xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean(deviation * deviation, axis=-1, keepdims=True)
    return (deviation / xp.sqrt(variance + 1e-5) * gain + bias,)


def nearest_centres(xp: Any, points: Any, centres: Any) -> Arrays:
    gaps = points[:, None, :] - centres[None, :, :]
    distances = xp.sum(gaps * gaps, axis=-1)
    return xp.min(distances, axis=1), xp.argmin(distances, axis=1)


def n_body(xp: Any, places: Any, speeds: Any, masses: Any) -> Arrays:
    gaps = places[None, :, :] - places[:, None, :]
    squares = xp.sum(gaps * gaps, axis=-1) + 0.01
    pulls = masses[None, :] / (squares * xp.sqrt(squares))
    speeds = speeds + 1e-4 * xp.sum(gaps * pulls[:, :, None], axis=1)
    return places + 0.01 * speeds, speeds, masses


def network(xp: Any, x: Any, w1: Any, b1: Any, w2: Any, b2: Any, w3: Any, b3: Any) -> Arrays:
    x = xp.clip(x @ w1 + b1, 0, None)
    x = xp.clip(x @ w2 + b2, 0, None)
    return (softmax_of(xp, x @ w3 + b3),)


def attention(xp: Any, queries: Any, keys: Any, values: Any) -> Arrays:
    return (softmax_of(xp, queries @ keys.mT * queries.shape[-1] ** -0.5) @ values,)


def conjugate_gradients(xp: Any, x: Any, r: Any, p: Any, matrix: Any) -> Arrays:
    image, before = matrix @ p, xp.sum(r * r)
    length = before / xp.sum(p * image)
    x, r = x + length * p, r - length * image
    return x, r, r + xp.sum(r * r) / before * p, matrix


def tiny_steps(xp: Any, x: Any, v: Any) -> Arrays:
    v = v - 0.01 * (x + 0.1 * x * x * x + 0.05 * v)
    return x + 0.01 * v, v


def image_edges(xp: Any, image: Any) -> Arrays:
    grey = 0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2]
    down = grey[:-2] + 2 * grey[1:-1] + grey[2:]
    across = grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
    gx, gy = down[:, 2:] - down[:, :-2], across[2:] - across[:-2]
    return (xp.clip(xp.sqrt(gx * gx + gy * gy), 0, 1),)


def programs(size: int) -> list[Program]:
    """Those whose largest arrays have about `size` elements."""
    rng, side = np.random.default_rng(0), int(size**0.5)

    def random(*shapes: int | tuple[int, ...], low: float = -1, high: float = 1) -> Any:
        return lambda: tuple(low + (high - low) * rng.random(it, np.float32) for it in shapes)

    def system() -> Arrays:
        noise, right = random((side, side), side)()
        diagonal = np.diag(np.geomspace(1, 300, side, dtype=np.float32))
        return np.zeros_like(right), right, right, diagonal + (noise + noise.T) / (4 * side)

    layers = (256, 256), 256, (256, 256), 256, (256, 10), 10
    rows, heads, bodies = (size // 1024, 1024), (max(1, size >> 20), 1024, 64), (side // 2, 3)
    return [
        Program("Heat, 10 steps", heat, 10, random((side, side))),
        Program("Option prices", option_prices, 1, random(size, size, size, low=1, high=3)),
        Program("Softmax", softmax, 1, random(rows)),
        Program("Layer norm", layer_norm, 1, random(rows, 1024, 1024)),
        Program("Nearest centres", nearest_centres, 1, random((size // 256, 16), (64, 16))),
        Program("N-body, 3 steps", n_body, 3, random(bodies, bodies, side // 2, low=0)),
        Program(
            "Small network", network, 1, random((size // 1024, 256), *layers, low=-0.2, high=0.2)
        ),
        Program("Attention", attention, 1, random(heads, heads, heads)),
        Program("Conjugate gradients, 20 steps", conjugate_gradients, 20, system),
        Program("1000 tiny steps", tiny_steps, 1000, random(1000, 1000)),
        Program("Image edges", image_edges, 1, random((side, side, 3), low=0)),
    ]
