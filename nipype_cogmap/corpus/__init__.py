"""Tables of maps, their images and checks, and the stacked matrix."""
