import pytest

from wasspac.workflow.progress import time_left


def test_a_slow_start_is_not_taken_for_the_pace():
    compiling = [(30, 0), (60, 0)]
    assert time_left([*compiling, (70, 0.02), (90, 0.22)]) == pytest.approx(78)


def test_the_time_left_is_capped_by_the_estimate_of_the_work_left():
    assert time_left([(5, 0.1), (3000, 0.25)], at_most=60) == 60


@pytest.mark.parametrize(
    "history",
    [[(5, 0)], [(60, 0), (70, 0.02)], [(5, 0.5), (600, 0.55)], [(5, 0.5), (10, 1)]],
    ids=["no work", "one reading", "too little since", "finished"],
)
def test_no_time_is_given_without_a_pace_or_work_to_do(history):
    assert time_left(history) is None
