"""Mathematics on arrays, independent of gait and of files."""
