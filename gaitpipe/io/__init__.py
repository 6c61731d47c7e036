"""Conversion between bytes and arrays, independent of gait."""
