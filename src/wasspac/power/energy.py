"""Measure energy with hardware counters. Where none can be read, no estimate is given.

A counter covers a whole processor package or GPU, whatever else is running on it. The readings of
jobs that overlap in time therefore overlap too, and must not be added.
"""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wasspac.errors import UserError

POWERCAP = Path("/sys/class/powercap")
POLL_SECONDS = 1.0
"""A RAPL counter needs a minute or more to wrap, even at full load."""

Source = Literal["rapl", "nvml", "none"]


@dataclass
class Reading:
    """The energy and the time that a block of code used."""

    source: Source = "none"
    joules: float | None = None
    """The energy of the processor packages (`rapl`) or the GPU (`nvml`), or None if unmeasured."""
    dram_joules: float | None = None
    """The energy of the memory, where RAPL counts it. It is not part of `joules`."""
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0


class Counter:
    """The energy gained by a hardware counter since this object was made.

    `read` returns the counter in units of `unit` joules, or raises OSError or ValueError. It wraps
    to zero at `span`, so it must be polled at least once between two wraps.
    """

    def __init__(self, read: Callable[[], int], unit: float, span: int) -> None:
        self._read, self._unit, self._span = read, unit, span
        self._gained, self._last = 0, 0
        self._readable = True
        self.poll()
        self._gained = 0

    def poll(self) -> None:
        try:
            now = self._read()
            self._gained += (now - self._last) % self._span
            self._last = now
        except (OSError, ValueError, ZeroDivisionError):
            self._readable = False

    @property
    def joules(self) -> float | None:
        """The energy used so far, or None if a read ever failed or the counter never moved."""
        return self._gained * self._unit if self._readable and self._gained else None


def total(counters: list[Counter]) -> float | None:
    """Return the counters' sum, or None if any reading is missing: a partial sum would mislead."""
    joules = [j for counter in counters if (j := counter.joules) is not None]
    return sum(joules) if counters and len(joules) == len(counters) else None


def rapl_counters(domain: str) -> list[Counter]:
    """Return the counters of every `package` zone or every `dram` zone.

    Other zones would count twice: `core` and `uncore` lie inside their package, `psys` contains
    it, and `intel-rapl-mmio` repeats it. AMD processors use the same file names.
    """

    def counter(zone: Path) -> Counter:
        span = int((zone / "max_energy_range_uj").read_text())
        return Counter(lambda: int((zone / "energy_uj").read_text()), 1e-6, span)

    try:
        zones = sorted(POWERCAP.glob("intel-rapl:*"))
        return [counter(z) for z in zones if (z / "name").read_text().startswith(domain)]
    except (OSError, ValueError):
        return []


@contextmanager
def nvml_counters(device: str) -> Iterator[list[Counter]]:
    """Yield the counter of a torch device such as `cuda:0`, if `nvidia-ml-py` can reach it."""
    try:
        import pynvml
    except ImportError:
        yield []
        return
    import torch

    def read() -> int:
        try:
            return int(pynvml.nvmlDeviceGetTotalEnergyConsumption(handle))
        except pynvml.NVMLError as error:
            raise OSError(str(error)) from error

    with ExitStack() as stack:
        counters = []
        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            stack.callback(pynvml.nvmlShutdown)
            # By UUID, because CUDA_VISIBLE_DEVICES renumbers torch's devices but not NVML's.
            uuid = torch.cuda.get_device_properties(device).uuid
            handle = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
            counters.append(Counter(read, 1e-3, 2**64))
        yield counters


@contextmanager
def _polling(counters: list[Counter]) -> Iterator[None]:
    stop = threading.Event()

    def watch() -> None:
        while not stop.wait(POLL_SECONDS):
            for counter in counters:
                counter.poll()

    watcher = threading.Thread(target=watch, name="energy", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
        for counter in counters:
            counter.poll()


def _wait_for(device: str) -> None:
    if device.startswith("cuda"):
        import torch

        torch.cuda.current_stream(device).synchronize()  # another thread may be recording


@contextmanager
def measure(device: str = "cpu") -> Iterator[Reading]:
    """Measure a block of code that runs on a torch `device`. The reading is filled in as it ends.

    >>> with measure() as reading:
    ...     _ = sum(range(10**6))
    >>> (reading.joules is None) == (reading.source == "none")
    True
    """
    reading = Reading()
    source: Source = "none"
    counters: list[Counter] = []
    memory: list[Counter] = []
    with ExitStack() as stack:
        _wait_for(device)
        if device == "cpu":
            source, counters, memory = "rapl", rapl_counters("package"), rapl_counters("dram")
        elif device.startswith("cuda"):
            source, counters = "nvml", stack.enter_context(nvml_counters(device))
        if counters:
            stack.enter_context(_polling(counters + memory))
        # One thread drives this GPU work, and other threads may be driving other jobs.
        clock = time.process_time if device == "cpu" else time.thread_time
        cpu, wall = clock(), time.perf_counter()
        yield reading
        _wait_for(device)
        reading.cpu_seconds = clock() - cpu
        reading.wall_seconds = time.perf_counter() - wall
    reading.joules = total(counters)
    if reading.joules is not None:
        reading.source, reading.dram_joules = source, total(memory)


@dataclass
class Profile(Reading):
    """The cost of one call, as medians over several windows. Joules include the idle power."""

    idle_watts: float | None = None


def profile(
    call: Callable[[], object], seconds: float = 5.0, windows: int = 5, device: str = "cpu"
) -> Profile:
    """Repeat `call` for `seconds` or more, `windows` times over, on an otherwise idle machine.

    Idle power comes from one more window, spent asleep. It is skipped if no counter answers.
    """
    if not (seconds > 0 and windows >= 1):
        raise UserError(f"profile needs seconds > 0 and windows ≥ 1, not {seconds} and {windows}")
    call()  # compilation and cold caches are not the cost of a call
    runs = []
    for _ in range(windows):
        calls, end = 0, time.perf_counter() + seconds
        with measure(device) as reading:
            while not calls or time.perf_counter() < end:
                call()
                calls += 1
        runs.append((reading, calls))

    def median(field: str) -> float | None:
        values = [(getattr(reading, field), calls) for reading, calls in runs]
        if any(value is None for value, _ in values):
            return None
        return float(statistics.median(value / calls for value, calls in values))

    result = Profile(
        joules=median("joules"),
        cpu_seconds=median("cpu_seconds") or 0.0,
        wall_seconds=median("wall_seconds") or 0.0,
    )
    if result.joules is not None:
        result.source, result.dram_joules = runs[0][0].source, median("dram_joules")
        with measure(device) as idle:
            time.sleep(seconds)
        result.idle_watts = None if idle.joules is None else idle.joules / idle.wall_seconds
    return result
