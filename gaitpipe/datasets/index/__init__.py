"""Indexing: from a dataset's files to labelled sequences, split into shards."""
