"""The figures of the report, each drawn from an output folder as a matplotlib figure."""

from nipype_cogmap.report.brains import plot_atlas, plot_coverage
from nipype_cogmap.report.charts import plot_auc, plot_distances, plot_scores
from nipype_cogmap.report.grids import plot_counts, plot_design, plot_study_scores

__all__ = [
    "plot_atlas",
    "plot_auc",
    "plot_counts",
    "plot_coverage",
    "plot_design",
    "plot_distances",
    "plot_scores",
    "plot_study_scores",
]
