"""Scores of the decoders on studies that they have not seen."""
