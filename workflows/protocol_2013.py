"""The protocol of Schwartz, Thirion and Varoquaux (2013), to the letter, on your own tables.

    python workflows/protocol_2013.py maps.tsv terms.tsv --out out_2013

Its forward test treats every map as independent, and so finds too much. Use it to compare with
the paper, and the defaults of `nipype-cogmap run` for new claims.
"""

import os

os.environ.setdefault("NIPYPE_NO_ET", "1")  # nipype asks a server for its latest version

import argparse
from pathlib import Path

from nipype_cogmap.errors import InputError, RunError
from nipype_cogmap.workflows import init_cogmap_wf


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("maps", type=Path, help="table of maps; with `lab`, labs are left out too")
    parser.add_argument("annotations", type=Path, help="table of each condition's terms")
    parser.add_argument("--out", dest="output_dir", type=Path, required=True, help="output folder")
    parser.add_argument("--mask", type=Path, help="brain mask (default: MNI grey matter at 3 mm)")
    parser.add_argument("--steps", default="forward,reverse,validation,report")
    parser.add_argument("--plugin", default="MultiProc", help="Linear, MultiProc or SLURM")
    options = vars(parser.parse_args())
    plugin = options.pop("plugin")
    try:
        init_cogmap_wf(preset="paper", **options).run(plugin)
    except (InputError, RunError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
