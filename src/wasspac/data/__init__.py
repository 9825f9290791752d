"""Datasets: the catalogue, fetching, readers and preparation."""
