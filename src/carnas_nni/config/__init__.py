"""Settings, their defaults and their checks. Nothing here imports torch."""
