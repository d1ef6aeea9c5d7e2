"""Readers, generators, splits and batching."""
