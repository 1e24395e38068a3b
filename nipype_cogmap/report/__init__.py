"""The atlas, the figures and the page, drawn from an output folder."""
