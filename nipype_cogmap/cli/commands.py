"""What each command does. Its parameters are the parser's names."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nipype_cogmap.errors import InputError

_SLURM_OPTIONS = ("partition", "account", "time", "sbatch_args")
# Enough studies for valid tests, on a grid coarse enough for a run of seconds.
_DEMO = {"n_studies": 12, "n_maps": 360, "n_conditions": 72, "voxel_size": 6.0}


def run(out: Path, plugin: str = "MultiProc", n_procs: int | None = None, **options: Any) -> None:
    """Build the whole workflow and run it."""
    from nipype_cogmap.workflows import init_cogmap_wf

    plugin_args = {name: options.pop(name) for name in _SLURM_OPTIONS if name in options}
    if plugin_args and not plugin.startswith("SLURM"):
        raise InputError(f"--{next(iter(plugin_args)).replace('_', '-')} needs --plugin SLURM.")
    if plugin == "Linear":
        options["n_threads"] = n_procs or 1
    elif n_procs:
        plugin_args["n_procs" if plugin == "MultiProc" else "max_jobs"] = n_procs
    init_cogmap_wf(output_dir=out, **options).run(plugin, plugin_args)


def demo(out: Path = Path("cogmap_demo"), **options: Any) -> None:
    """Simulate a corpus under `out/simulated`, and run on it."""
    from nipype_cogmap.simulate import simulate_study_files

    folder = out / "simulated"
    if not (folder / "terms.tsv").exists():
        print(f"Simulating {_DEMO['n_maps']} maps in {folder}", file=sys.stderr)
        simulate_study_files(folder, ".nii.gz", **_DEMO)
    options |= {"maps": folder / "maps.tsv", "annotations": folder / "terms.tsv"}
    run(out, mask=folder / "mask.nii.gz", **options)


def decode(
    model: Path,
    images: Sequence[str],
    features: Path | None = None,
    out: Path | None = None,
    plot: Path | None = None,
    rule: str | None = None,
) -> None:
    """Print the ranked terms of each map, and write or draw them."""
    from nipype_cogmap.reverse import decode as decoding
    from nipype_cogmap.tables import write_table

    if out and out.suffix.lower() not in (".tsv", ".txt"):
        raise InputError(f"--out {out} gets tab-separated text. Give it a name that ends in .tsv.")
    if plot and (len(images) != 1 or plot.suffix.lower() not in (".png", ".svg", ".pdf")):
        raise InputError("--plot takes one image, and a name that ends in .png, .svg or .pdf.")
    table = decoding.decode(model, images, features, rule)
    if out:
        write_table(table, out)
    if plot:
        from nipype_cogmap.report.decoded import plot_decoded

        plot_decoded(table, images[0]).savefig(plot)
    print(decoding.format_ranking(table))


def draft(folders: Sequence[Path], out: Path) -> None:
    """Write the two tables for the results in some folders."""
    from nipype_cogmap.corpus import draft as drafting

    print(drafting.draft(folders, out))


def check(maps: Path, annotations: Path, **options: Any) -> None:
    """Check the tables, the headers and the voxels."""
    from nipype_cogmap.checks.inputs import check_inputs
    from nipype_cogmap.settings.corpus import CorpusSettings

    files = map(options.get, ("ontology", "mask", "features"))
    settings = CorpusSettings.resolve(given=options)
    print(check_inputs(maps, annotations, *files, voxels=True, settings=settings))
