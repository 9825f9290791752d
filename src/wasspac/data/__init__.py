"""Datasets: the catalogue, fetching, readers and preparation."""

from wasspac.data import own as own
