"""Times the same work on clkeep and on each peer that is installed. `make bench` runs this.

CLKEEP_DEVICE chooses the device.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from itertools import chain
from pathlib import Path

from arrays import array_rows
from calls import call_rows
from chart import chart
from decompositions import decomposition_rows
from libraries import find_libraries, opencl_queues
from timing import Row, table
from whole import find_ways, geometric_means, program_rows

import clkeep
from clkeep.characterize import has_coarse_grain_buffer_svm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rust", help="the clkeep-bench program, for the rows timed in Rust")
    parser.add_argument("--size", type=int, help="elements an array (2**22 on CPUs, else 2**26)")
    parser.add_argument("--only", default="", help="a regular expression for the Python rows")
    parser.add_argument("--chart", type=Path, help="where to write an SVG chart")
    options = parser.parse_args()

    def wanted(work: str) -> bool:
        return bool(re.search(options.only, work))

    rows: dict[str, Row] = {}
    if options.rust:
        for line in subprocess.check_output([options.rust], text=True).splitlines():
            print(line, file=sys.stderr)
            work, library, microseconds = line.split("\t")
            rows.setdefault(work, Row(work)).results[library] = float(microseconds)

    device = clkeep._native.preferred_device()
    is_cpu = device.type == clkeep.device_type.CPU
    size = options.size or 1 << (22 if is_cpu else 26)
    queues = opencl_queues(device.name)
    libraries = find_libraries(queues, is_cpu)
    with_svm = is_cpu and has_coarse_grain_buffer_svm(device)
    for row in chain(call_rows(queues, with_svm, wanted), array_rows(libraries, size, wanted)):
        print(table([row]).splitlines()[-1], file=sys.stderr)
        rows.setdefault(row.work, row).results.update(row.results)

    sized = []
    for row in decomposition_rows(libraries, queues["clkeep"], wanted):
        print(table([row]).splitlines()[-1], file=sys.stderr)
        sized.append(row)

    whole = []
    for row in program_rows(find_ways(libraries, queues["clkeep"]), size // 4, wanted):
        print(table([row]).splitlines()[-1], file=sys.stderr)
        whole.append(row)

    timed = [row for row in rows.values() if "clkeep" in row.results]
    print(
        f"{device.name}, {device.max_compute_units} compute units, driver {device.driver_version}"
    )
    print(", ".join(f"{name} {library.version}".strip() for name, library in libraries.items()))
    print(f"float32, {size} elements. Median microseconds (and that time over clkeep's).\n")
    print(table(timed))
    if sized:
        print(f"\nTransforms and factorisations, at their own sizes.\n\n{table(sized)}")
    if whole:
        print(f"\nWhole programs, on about {size // 4} elements.\n")
        print(table(whole), geometric_means(whole), sep="\n\n")
    if options.chart:
        options.chart.write_text(chart(device.name, timed + sized))


if __name__ == "__main__":
    main()
