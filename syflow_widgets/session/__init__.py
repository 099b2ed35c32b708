"""The public `Session` and `Subgroup`: immutable states, commands, history and the one worker."""
