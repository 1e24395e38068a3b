"""Forward inference: the regions that each term recruits."""
