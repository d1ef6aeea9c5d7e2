"""The door to NNI's NAS and to Lightning."""
