import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from nipype import Function, Node, Workflow

from nipype_cogmap.errors import RunError
from nipype_cogmap.interfaces import BuildCorpus
from nipype_cogmap.plugins import SLURMPlugin
from nipype_cogmap.workflows import Step

pytestmark = pytest.mark.usefixtures("slurm")


def jobs(states="all"):
    """Number, name, memory, cores and time limit of the cluster's jobs."""
    command = ["squeue", "--noheader", f"--states={states}", "--format=%A %j %m %C %l"]
    return [line.split() for line in subprocess.check_output(command, text=True).splitlines()]


@pytest.fixture
def cancel_first(wait_for):
    def start(state, *options):
        def cancel():
            subprocess.run(["scancel", *options, wait_for(lambda: jobs(state))[0][0]], check=True)

        threading.Thread(target=cancel, daemon=True).start()

    return start


def test_the_whole_workflow_gives_the_numbers_of_linear(project, reference, monkeypatch):
    monkeypatch.delenv("LOGNAME", raising=False)
    steps = "forward,reverse,validation,report"
    project.run("SLURM", {"partition": "debug", "time": "10"}, steps=steps)
    project.assert_same_results(reference)
    assert (project.out / "report.html").exists()
    folds = [job for job in jobs() if job[1].startswith("fit_")]
    assert len(folds) == 6
    for _, _, memory, cores, limit in folds:
        assert 615 <= int(memory.removesuffix("M")) < 700
        assert (cores, limit) == ("1", "10:00")


def test_the_script_runs_the_master_as_a_job(project, monkeypatch):
    project.run(steps="forward")
    project.relabel()
    before = (project.out / "forward/design.tsv").read_bytes()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = Path(__file__).parents[2] / "workflows/run_on_slurm.sbatch"
    command = [
        "sbatch",
        "--wait",
        f"--output={project.folder.parent}/log",
        script,
        project.maps,
        project.terms,
    ]
    command += ["--mask", project.mask, "--out", project.out, "--work-dir", project.work]
    subprocess.run([*command, "--steps", "forward"], check=True, timeout=200)
    assert (project.out / "forward/design.tsv").read_bytes() != before
    assert "1:00:00" in [job[4] for job in jobs() if job[1].startswith("forward.")]


def test_a_job_cancelled_in_the_queue_is_no_success(project, cancel_first):
    project.run(steps="forward")
    before = (project.out / "provenance/record.json").read_bytes()
    project.relabel()
    cancel_first("PENDING")
    with pytest.raises(RunError, match="ended as CANCELLED without a result"):
        project.run("SLURM", {"sbatch_args": "--hold"}, steps="forward")
    assert not jobs("PENDING")
    assert (project.out / "provenance/record.json").read_bytes() == before


def test_a_job_killed_while_running_is_named(project, cancel_first):
    cancel_first("RUNNING", "--signal=KILL", "--full")
    with pytest.raises(RunError, match=r"SLURM job \d+ \(.*\) ended as"):
        project.run("SLURM", {"template": "#!/bin/bash\nsleep 20"}, steps="forward")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partition": "none", "max_tries": 0}, "(?s)did not accept.*invalid partition"),
        ({"partition": "short", "time": "60"}, r"can never start \(PartitionTimeLimit\)"),
    ],
)
def test_a_job_that_slurm_will_not_run_is_named(project, options, message):
    with pytest.raises(RunError, match=message):
        project.run("SLURM", options, steps="forward")


def test_the_jobs_of_a_killed_master_get_no_twins(project, wait_for):
    master = project.start("--plugin", "SLURM", "--sbatch-args=--hold")
    wait_for(lambda: len(jobs("PENDING")) == 5)
    master.kill()
    master.communicate()
    orphans = {job[0] for job in jobs("PENDING")}
    with pytest.raises(RunError, match="did not accept"):
        project.run("SLURM", {"partition": "none", "max_tries": 0})
    assert orphans <= {job[0] for job in jobs("CANCELLED")}


def _double(number):
    return 2 * number


def test_a_users_graph_gets_no_stale_success(tmp_path, cancel_first):
    def run(number, **plugin_args):
        workflow = Workflow("own", base_dir=str(tmp_path))
        workflow.config["execution"] = {"crashdump_dir": str(tmp_path)}
        node = Node(Function(function=_double), "double", mem_gb=1, n_procs=2)
        node.inputs.number = number
        workflow.add_nodes([node])
        (done,) = workflow.run(SLURMPlugin(plugin_args))
        return done.result.outputs.out

    assert run(2) == 4
    assert [job[2:4] for job in jobs() if job[1].startswith("double")] == [["1G", "2"]]
    cancel_first("PENDING")
    with pytest.raises(RuntimeError, match="CANCELLED"):
        run(3, sbatch_args="--hold")


def test_needs_reach_sbatch_with_the_stock_plugin(reference, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "tester")
    shutil.copytree(reference.folder / "data", tmp_path / "data")
    workflow = Workflow("stock", base_dir=str(tmp_path))
    workflow.config["execution"] = {"poll_sleep_duration": 0.5}
    corpus = BuildCorpus(maps=tmp_path / "data/maps.tsv", mask=reference.mask, num_threads=2)
    workflow.add_nodes([Step(corpus, "corpus")])
    workflow.run("SLURM")
    assert [job[2:4] for job in jobs() if job[1].startswith("corpus.stock")] == [["617M", "2"]]
