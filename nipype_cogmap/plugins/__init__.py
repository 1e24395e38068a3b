"""nipype's plugins, mended so that a run neither hangs nor reports a success it did not have."""

from nipype_cogmap.plugins.linear import LinearPlugin
from nipype_cogmap.plugins.multiproc import MultiProcPlugin
from nipype_cogmap.plugins.slurm import SLURMPlugin

__all__ = ["LinearPlugin", "MultiProcPlugin", "SLURMPlugin"]
