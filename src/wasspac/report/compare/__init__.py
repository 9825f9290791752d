"""An experiment of the user's own: methods against a baseline, with paired tests."""
