"""Features of sequences, and the templates that methods match."""
