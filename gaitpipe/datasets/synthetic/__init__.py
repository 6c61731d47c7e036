"""Synthetic walkers: an articulated body model, a camera model and a segmentation model."""
