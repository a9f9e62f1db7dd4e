"""Experiments on a model. Each function also sees through a Pipeline and a fitted search."""

from .path import RegularizationPath, regularization_path

__all__ = ["RegularizationPath", "regularization_path"]
