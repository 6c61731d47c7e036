"""Protocols, and the rates and intervals computed from distances and labels."""
