"""Write a goal's tables, figures and report, and print their summary."""

from wasspac.workflow import entry
from wasspac.workflow.publish import publish

with entry.plan() as plan:
    print(publish(plan))
