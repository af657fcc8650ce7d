"""`python -m clkeep tune`."""

import argparse
import sys

from clkeep import Error, _native, choose_devices


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Time a few sizes of tiles and work-groups on the default device, and keep the winners in "
        "the kernel cache. CLKEEP_DEVICE chooses the device."
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("names", nargs="*", default=[], help="the numbers to tune (default: all)")
    either.add_argument("--forget", action="store_true", help="go back to the defaults")
    parser.set_defaults(command=_tune)


def _tune(options: argparse.Namespace) -> None:
    try:
        device = choose_devices(interactive=False)[0]
        if options.forget:
            _native.forget_tuning(device)
            print(f"{device.name} has its defaults again.")
            return
        print(f"Tuning {device.name}. Each value has its median time, and the default is first.")
        changed = [_tune_one(device, name) for name in options.names or _native.tunable(device)]
    except (Error, ValueError) as error:
        sys.exit(f"clkeep tune: {error}")
    print(f"Changed {sum(changed)} of {len(changed)}. --forget goes back to the defaults.")


def _tune_one(device: _native.Device, name: str) -> bool:
    """Whether the default has lost."""
    work, times, winner = _native.tune(device, name)
    measured = ", ".join(f"{value}: {seconds * 1e6:.0f} us" for value, seconds in times)
    print(f"{name} = {winner} ({work}; {measured})", flush=True)
    return winner != times[0][0]
