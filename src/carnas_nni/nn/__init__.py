"""The networks, in torch and PyG alone."""
