"""The default workflow from NIfTI files, at the paper's size and at ten times its maps.

It prints each node's time, peak memory and declared memory, the time of an unchanged rerun, and
the growth from one size to the other. The larger size (`--large`) needs 30 GB of disk.
"""

import argparse
import shutil
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from nipype.utils.filemanip import loadpkl

from benchmarks.common import CACHE, command, paper_files, private_mb, show, simulated_files

LARGE = {"n_studies": 50, "n_maps": 38_000, "n_conditions": 345, "voxel_size": 3}


def watch(peaks: dict[str, float], done: threading.Event) -> None:
    """Each node's peak memory. A node is known by its folder, which nipype makes current."""
    while not done.wait(0.05):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                folder = process.cwd()
                peaks[folder] = max(peaks[folder], private_mb(process))


def profile(name: str, tables: tuple[Path, Path]) -> dict[str, dict]:
    """Run twice in a new folder, print the costs, and return them by node."""
    folder = CACHE / f"{name}_run"
    shutil.rmtree(folder, ignore_errors=True)
    arguments = ("run", *tables, "--out", folder / "out", "--n-procs", 2)
    peaks: dict[str, float] = defaultdict(float)
    done = threading.Event()
    threading.Thread(target=watch, args=(peaks, done), daemon=True).start()
    first = command(*arguments)
    done.set()

    runs = defaultdict(list)
    for file in sorted(folder.rglob("result_*.pklz"), key=lambda path: path.stat().st_mtime):
        runtime, here = loadpkl(file).runtime, file.parent
        if not isinstance(runtime, list):
            node = here.parents[1].name if here.parent.name == "items" else here.name
            declared = loadpkl(here / "_node.pklz").mem_gb
            runs[node].append((runtime.duration, peaks[str(here.resolve())] / 1000, declared))
    rows = {}
    for node, costs in runs.items():
        seconds, peak, declared = zip(*costs, strict=True)
        rows[node] = {"Node": node, "Runs": len(costs), "Total s": sum(seconds)}
        rows[node] |= {"Median s": median(seconds), "Peak GB": max(peak)}
        rows[node] |= {"Declared GB": max(declared)}
    show([row for row in rows.values() if row["Total s"] > 0.5])
    disk = sum(path.stat().st_size for path in folder.rglob("*")) / 1e9
    whole = {"Corpus": name, "Run s": first.seconds, "Peak GB": first.peak_mb / 1000}
    show([whole | {"Disk GB": disk, "Unchanged rerun s": command(*arguments).seconds}])
    return rows


def main() -> None:
    """Measure, and compare the two sizes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also run 38,000 maps")
    large = parser.parse_args().large
    small = profile("paper", paper_files())
    if large:
        big = profile("large", simulated_files("large_files", **LARGE))
        steps = {
            "Loading": ("Total s", "resample", "stack"),
            "Forward inference": ("Total s", "forward"),
            "One fold, with its Ward": ("Median s", "fold_ward", "fit"),
        }
        rows = []
        for step, (column, *nodes) in steps.items():
            before, after = (sum(size[node][column] for node in nodes) for size in (small, big))
            rows.append(
                {"Step": step, "3,826 s": before, "38,000 s": after, "Growth": after / before}
            )
        show(rows)


if __name__ == "__main__":
    main()
