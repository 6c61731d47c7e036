"""Estimators that turn templates into probe-by-gallery distances."""
