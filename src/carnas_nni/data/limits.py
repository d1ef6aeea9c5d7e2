"""The largest inputs that we accept. docs/data.md lists them."""

ATOMS = 1_000
SMILES_LENGTH = 10_000
LINE_LENGTH = 1_000_000
TARGETS = 2_000
CLASSES = 1_000
CODES = 100_000
