"""Optuna studies, run by our workers or by NNI."""
