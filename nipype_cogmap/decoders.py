"""The decoders, as scikit-learn estimators that need no nipype."""

from nipype_cogmap.reverse.paper import LogisticDecoder, NaiveBayesDecoder, NeighborsDecoder

__all__ = ["LogisticDecoder", "NaiveBayesDecoder", "NeighborsDecoder"]
