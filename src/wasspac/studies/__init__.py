"""The targets `certify`, `theory` and `power`. Importing them is quick, so that planning is."""

from wasspac.studies import certify, power, theory
from wasspac.studies.task import Study

STUDIES: dict[str, Study] = {"certify": certify, "theory": theory, "power": power}
