"""From settings to records: the grid of cells, their runs, and the store that keeps them."""
