"""All the benchmarks of speed and limits, one after another, each in a process of its own.

python -m benchmarks [--suite FOLDER] [--seed N] [NAME...]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "7aa5dc0"  # Version 0.2.0.

# Each benchmark, with the options that it takes.
BENCHMARKS = {
    "queries": ("suite", "seed", "release"),
    "solver": ("seed", "release"),
    "noisy": ("suite", "seed"),
    "diagnosis": ("suite", "seed"),
    "filters": ("suite", "seed"),
    "batches": ("suite", "seed", "release"),
    "genetic_release": ("seed", "release"),
    "tables": (),
    "cases": (),
    "overheads": (),
    "loading": ("suite",),
    "limits": ("suite", "seed"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", help="take the queries and the cases from this folder")
    parser.add_argument("--seed", default="0", help="draw other queries")
    parser.add_argument("names", nargs="*", default=BENCHMARKS, help=", ".join(BENCHMARKS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.release = str(Path(folder, "release"))
        subprocess.check_call(["git", "clone", "--quiet", "--no-checkout", ".", options.release])
        subprocess.check_call(["git", "-C", options.release, "checkout", "--quiet", RELEASE])
        for name in options.names:
            print(f"\n== benchmarks.{name}", flush=True)
            given = {option: getattr(options, option) for option in BENCHMARKS[name]}
            arguments = [f"--{option}={value}" for option, value in given.items() if value]
            if status := subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments]):
                sys.exit(status)


if __name__ == "__main__":
    main()
