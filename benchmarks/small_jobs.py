"""How long the commands take on small inputs, start-up included."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import SHARED, command, show


def main() -> None:
    """Time each command once, in a new folder."""
    with TemporaryDirectory() as scratch:
        out, real = Path(scratch), SHARED / "neurovault"
        jobs: dict[str, tuple] = {
            "`--help`": ("--help",),
            "`demo`": ("demo", "--out", out / "demo"),
        }
        if real.is_dir():
            run = ("run", real / "maps.tsv", real / "annotations.tsv", "--out")
            image = min(real.rglob("*.nii*"))
            jobs |= {
                "`run` on 48 NeuroVault maps": (*run, out / "default"),
                "The same, `--preset paper`": (*run, out / "paper", "--preset", "paper"),
                "`decode` of one map": ("decode", out / "default/reverse/model.npz", image),
            }
        else:
            print("The NeuroVault maps in ../shared are absent, so their jobs are skipped.")
        show([{"Command": name, "Seconds": command(*line).seconds} for name, line in jobs.items()])


if __name__ == "__main__":
    main()
