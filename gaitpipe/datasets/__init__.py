"""Datasets: their layouts and settings, indexing, discovery and synthetic walkers."""
