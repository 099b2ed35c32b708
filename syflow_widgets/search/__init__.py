"""The interface of a search: a study and constraints in, progress and a rule out."""
