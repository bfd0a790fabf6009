"""Runs the named benchmarks, or all but the soak, and prints their tables. Leave the machine idle."""

import argparse
import importlib
import platform

import psutil

PARTS = {
    "serving": "benchmarks.serving.compare",
    "requests": "benchmarks.serving.shapes",
    "fitting": "benchmarks.fitting",
    "reading": "benchmarks.reading",
    "training": "benchmarks.training",
    "shapes": "benchmarks.training_shapes",
    "accuracy": "benchmarks.accuracy",
    "thresholds": "benchmarks.thresholds",
    "stalls": "benchmarks.stalls.measure",
    "growth": "benchmarks.stalls.growth",
    "console": "benchmarks.console",
    "features": "benchmarks.features",
    "soak": "benchmarks.soak",
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parts = parser.parse_args().parts or [part for part in PARTS if part != "soak"]
if unknown := set(parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()!r}")

memory = psutil.virtual_memory().total / 2**30
print(
    f"{psutil.cpu_count()} cores, {memory:.0f} GiB, {platform.machine()}, Python {platform.python_version()}"
)
for part in parts:
    print(f"\n## {part.title()}\n", flush=True)
    importlib.import_module(PARTS[part]).main()
