"""Sessions as versioned JSON. docs/file-format.md describes the format."""
