"""The data and the problems that the benchmarks and the tests fit."""
