"""Differential fuzzing: generated programs must behave on a device as they do on the interpreter."""
