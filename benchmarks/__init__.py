"""Timings and other measurements. Run them from the project directory, on an idle machine."""
