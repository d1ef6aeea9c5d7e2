"""The methods that CARNAS is compared with."""
