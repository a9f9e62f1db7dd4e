"""Measurements of speed, memory and reliability. Run each as ``python -m benchmarks.NAME``."""
