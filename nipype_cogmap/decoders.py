"""The decoders, as scikit-learn estimators that need no nipype."""

from nipype_cogmap.reverse.kernel import KernelDecoder
from nipype_cogmap.reverse.linear import RidgeDecoder, StackedDecoder
from nipype_cogmap.reverse.paper import LogisticDecoder, NaiveBayesDecoder, NeighborsDecoder

__all__ = [
    "KernelDecoder",
    "LogisticDecoder",
    "NaiveBayesDecoder",
    "NeighborsDecoder",
    "RidgeDecoder",
    "StackedDecoder",
]
