"""Where the checks are imported from until their callers name `nipype_cogmap.checks`."""

from nipype_cogmap.checks.inputs import check_inputs

__all__ = ["check_inputs"]
