"""Benchmarks of Doall beside its peers."""
