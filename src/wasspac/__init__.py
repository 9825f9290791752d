"""Wasserstein PAC-Bayes learning, after Viallard, Haddouche, Şimşekli and Guedj (2023)."""

__version__ = "0.1.0"
