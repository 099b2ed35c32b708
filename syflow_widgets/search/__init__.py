"""The interface of a search: a split and constraints in, progress and a rule out."""
