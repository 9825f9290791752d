import re
from pathlib import Path


def test_the_manuals_examples_run_in_order():
    manual = (Path(__file__).parents[2] / "docs" / "power.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert names["trace"].proposed == 5000
    assert names["reading"].cpu_seconds > 0
