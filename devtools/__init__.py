"""Servers, browsers and simulated faults that the tests and the benchmarks share."""
