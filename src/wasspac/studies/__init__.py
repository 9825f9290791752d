"""The targets `certify`, `theory` and `power`. Each follows `wasspac.studies.task.Study`."""
