"""The arguments of each command. Those that are left out are left to the builders' defaults."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nipype_cogmap import __version__
from nipype_cogmap.settings.base import PRESETS, Settings
from nipype_cogmap.settings.corpus import CorpusSettings
from nipype_cogmap.settings.decision import DecisionSettings
from nipype_cogmap.settings.run import GROUPS, STEPS, declared


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _shown(value: Any) -> str:
    return (",".join(value) or "none") if isinstance(value, tuple) else str(value)


def _add_settings(parser: ArgumentParser, groups: Sequence[type[Settings]]) -> None:
    section = parser.add_argument_group("settings")
    for name, item in declared(groups).items():
        presets, choices = item.metadata["presets"], item.metadata["choices"]
        values = [
            f"{k}: {_shown(v)}" for k, v in presets.items() if k == "default" or v != item.default
        ]
        text = item.metadata["text"]
        how: dict[str, Any] = {"type": type(item.default), "choices": choices}
        if isinstance(item.default, bool):
            how = {"action": BooleanOptionalAction}
        elif isinstance(item.default, tuple):
            how = {"metavar": "NAME,..."}
            text += f", from {', '.join(choices)}" if choices else ""
        elif not choices:
            how["metavar"] = "N"
        text = f"{text} ({'; '.join(values)})".replace("%", "%%")
        section.add_argument(f"--{name.replace('_', '-')}", help=text, **how)


def _add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("maps", type=Path, metavar="MAPS", help="table of maps")
    parser.add_argument("annotations", type=Path, metavar="ANNOTATIONS", help="table of terms")
    for name, text in {
        "ontology": "table of categories and terms (default: CogPO)",
        "mask": "brain mask, whose grid is used (default: MNI grey matter at 3 mm)",
        "features": "maps x features array (.npy) to analyse instead of images",
    }.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=text)


def _add_execution(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("execution").add_argument
    add("--plugin", metavar="NAME", help="Linear, MultiProc or SLURM (default: MultiProc)")
    add("--n-procs", type=_count, metavar="N", help="cores to use, or SLURM jobs at once")
    add("--work-dir", type=Path, metavar="DIR", help="cache (default: the output folder + _work)")
    add("--partition", metavar="NAME", help="SLURM partition")
    add("--account", metavar="NAME", help="SLURM account")
    add("--time", metavar="LIMIT", help="SLURM time limit of each job, such as 1:00:00")
    add(
        "--sbatch-args",
        metavar="TEXT",
        help="more options for sbatch, as --sbatch-args='--qos=low'",
    )


def build_parser() -> ArgumentParser:
    """The parser of all commands."""
    parser = ArgumentParser(
        prog="nipype-cogmap", description="Map cognitive ontologies to and from the brain."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> ArgumentParser:
        return commands.add_parser(name, help=text, description=text, argument_default=SUPPRESS)

    demo = command("demo", "run everything on a simulated corpus")
    demo.add_argument(
        "--out", type=Path, metavar="DIR", help="output folder (default: cogmap_demo)"
    )
    _add_execution(demo)

    run = command("run", "forward and reverse inference, validation and the report")
    _add_inputs(run)
    run.add_argument("--out", type=Path, metavar="DIR", required=True, help="output folder")
    run.add_argument("--preset", choices=PRESETS, help="paper: the 2013 method to the letter")
    run.add_argument("--steps", metavar="NAME,...", help=f"default: {','.join(STEPS)}")
    _add_execution(run)
    _add_settings(run, GROUPS)

    decode = command("decode", "predict the terms of new maps with a saved decoder")
    decode.add_argument("model", type=Path, metavar="MODEL", help="reverse/model.npz of a run")
    decode.add_argument("images", nargs="*", default=[], metavar="IMAGE", help="3D or 4D maps")
    decode.add_argument(
        "--features", type=Path, metavar="FILE", help="maps x features array (.npy)"
    )
    decode.add_argument("--out", type=Path, metavar="FILE.tsv", help="table of all scores")
    decode.add_argument("--plot", type=Path, metavar="FILE.png", help="draw one map and its terms")
    rules = declared([DecisionSettings])["rule"].metadata["choices"]
    decode.add_argument("--rule", choices=rules, help="decision rule (default: the model's)")

    draft = command("draft", "find results in folders, and write the two tables to fill in")
    draft.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="folders to search")
    draft.add_argument(
        "--out", type=Path, metavar="DIR", required=True, help="folder of the tables"
    )

    check = command("check", "make every input check, and fit nothing")
    _add_inputs(check)
    _add_settings(check, [CorpusSettings])
    return parser
