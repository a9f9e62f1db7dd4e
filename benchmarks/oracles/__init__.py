"""Minima found without the package, to check its fits against."""
