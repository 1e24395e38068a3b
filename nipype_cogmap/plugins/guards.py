"""What the plugins share: one run per work folder, and a stop at the first failure."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from nipype.pipeline import plugins

from nipype_cogmap.errors import InputError

# nipype's 2 s would leave the cores idle for most of a small run.
_POLL_SECONDS = 0.05


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold a workflow's folder. The system frees the lock if the process is killed."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder.resolve() / "run.lock", is_singleton=True)
            # The workers of a run that was just killed take a moment to notice.
            stack.enter_context(lock.acquire(timeout=2))
        except Timeout:
            raise InputError(
                f"Another run is using the work folder {folder.parent}. "
                "Wait for it, or choose another work folder."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write the work folder {folder}: {error.strerror}.") from None
        yield


def workflow_folder(graph: Any) -> Path:
    """The folder under which the nodes of an execution graph run."""
    node = next(iter(graph))
    node.output_dir()  # Gives a temporary `base_dir` to a node that has none.
    return Path(node.base_dir, node.fullname.partition(".")[0]).resolve()


class Guarded(plugins.base.DistributedPluginBase):
    """A plugin that always reports a failed node, and leaves nothing running behind it."""

    def _start(self, folder: Path) -> None:
        """Prepare, once the work folder is ours."""

    def _stop(self) -> None:
        """End whatever still runs."""

    def run(self, graph: Any, config: dict[str, Any], updatehash: bool = False) -> None:
        """Run the graph."""
        for node in graph:
            node.run_without_submitting |= getattr(node.interface, "light", False)
        execution = {**config["execution"], "poll_sleep_duration": _POLL_SECONDS}
        folder = workflow_folder(graph)
        self._failures: list[str] = []
        try:
            with exclusive(folder):
                self._start(folder)
                try:
                    super().run(graph, {**config, "execution": execution}, updatehash)
                finally:
                    self._stop()
        except RuntimeError:
            if not self._failures:
                raise
        # nipype forgets failures on the master, and hides the first of several behind a count.
        if self._failures:
            raise RuntimeError(self._failures[0])

    def _report_crash(self, node: Any, result: Any = None) -> str:
        self._failures.append("".join(result["traceback"]))
        try:
            return super()._report_crash(node, result)
        except OSError:
            return "no crash file could be written"

    def _submit_mapnode(self, jobid: int) -> bool:
        node = self.procs[jobid]
        # Once its items have run as jobs, such a node only gathers their results.
        node.run_without_submitting |= getattr(node, "gathers_lightly", False)
        return super()._submit_mapnode(jobid)
