"""Causal subgraphs and per-graph architectures, as tables and pictures."""
