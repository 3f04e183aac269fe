"""Regions, resampled densities and hotspots, which the analysis modules share."""
