"""Segmentation, cleaning, normalisation and gait cycles."""
