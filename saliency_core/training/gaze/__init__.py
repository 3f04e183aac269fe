"""Fitting the weights of `saliency_core.gaze`."""
