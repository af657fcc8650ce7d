"""Two jets roll up into vortices: a spectral solver of the Navier-Stokes equations in a plane.

It saves a picture of the vorticity, and checks that the flow only loses energy. Needs
`pip install matplotlib`.
"""

import argparse
import sys
import time

import numpy as np
from matplotlib.image import imsave

import clkeep.array_api as xp


class Flow:
    """An incompressible flow on a periodic square of side 2 pi, as its vorticity's spectrum."""

    def __init__(self, vorticity: xp.Array) -> None:
        side = vorticity.shape[0]
        self.kx = xp.fft.rfftfreq(side, d=1 / side, dtype=xp.float32)
        self.ky = xp.fft.fftfreq(side, d=1 / side, dtype=xp.float32)[:, None]
        squares = self.kx**2 + self.ky**2
        # The stream function's spectrum is the vorticity's times this.
        self.to_stream = xp.where(squares > 0, 1 / squares, 0)
        # A product of shorter waves than these would pass for a long one.
        self.is_resolved = squares < (side / 3) ** 2
        self.step = 3 / side
        viscosity = 8 / side**2
        self.half_decay = xp.exp(-viscosity * self.step / 2 * squares)
        self.spectrum = xp.fft.rfftn(vorticity) * self.is_resolved

    def change(self, spectrum: xp.Array) -> xp.Array:
        """What one step of being carried along adds to the vorticity."""
        stream = spectrum * self.to_stream
        waves = [self.ky * stream, -self.kx * stream, self.kx * spectrum, self.ky * spectrum]
        u, v, along_x, along_y = xp.unstack(xp.fft.irfftn(1j * xp.stack(waves), axes=(1, 2)))
        return xp.fft.rfftn(u * along_x + v * along_y) * self.is_resolved * -self.step

    def advance(self) -> None:
        """A step of Runge and Kutta's, in which the viscosity is exact."""
        decay, half_way = self.half_decay, self.half_decay * self.spectrum
        a = decay * self.change(self.spectrum)
        b = self.change(half_way + a / 2)
        c = self.change(half_way + b / 2)
        d = self.change(decay * (half_way + c))
        self.spectrum = decay * (half_way + (a + 2 * (b + c)) / 6) + d / 6

    def energy(self) -> float:
        stream = xp.fft.irfftn(self.spectrum * self.to_stream)
        return float(xp.mean(stream * xp.fft.irfftn(self.spectrum))) / 2


def jets(side: int) -> xp.Array:
    """The vorticity of four shear layers, each with ripples of its own."""
    x = xp.linspace(0, 2 * xp.pi, side, endpoint=False, dtype=xp.float32)
    vorticity = xp.zeros((side, side), dtype=xp.float32)
    for layer, phases in enumerate(np.random.default_rng(3).uniform(0, 7, (4, 8)).tolist()):
        ripples = sum(xp.sin((k + 1) * x + phase) for k, phase in enumerate(phases))
        distance = x[:, None] - (layer + 0.5) * xp.pi / 2 - 0.006 * ripples
        vorticity += (-1) ** layer * 8 / xp.cosh(16 * distance) ** 2
    return vorticity


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="turbulence.png")
    parser.add_argument("--side", type=int, default=384, help="grid points, an even number")
    parser.add_argument("--until", type=float, default=9.0, help="when to take the picture")
    options = parser.parse_args()

    flow = Flow(jets(options.side))
    steps, before, start = round(options.until / flow.step), flow.energy(), time.perf_counter()
    for _ in range(steps):
        flow.advance()
    kept, seconds = flow.energy() / before, time.perf_counter() - start
    vorticity = np.asarray(xp.fft.irfftn(flow.spectrum))
    imsave(options.picture, vorticity, cmap="twilight_shifted", vmin=-7, vmax=7, origin="lower")
    print(f"{steps} steps took {seconds:.1f} s on {flow.spectrum.device.queue.device.name}.")
    print(f"The flow has {kept:.1%} of its energy left. Its picture is {options.picture}.")
    return 0 if 0.5 < kept < 1 else 1


if __name__ == "__main__":
    sys.exit(main())
