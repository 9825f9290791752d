import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
import torch

from wasspac.errors import UserError
from wasspac.power import energy


@pytest.fixture
def zone(tmp_path, monkeypatch):
    """Makes zones in a fake powercap folder, and returns each one's counter file."""
    monkeypatch.setattr(energy, "POWERCAP", tmp_path)

    def make(folder, name, microjoules=0, span=1000):
        (tmp_path / folder).mkdir()
        for file, text in [("name", name), ("max_energy_range_uj", span)]:
            (tmp_path / folder / file).write_text(f"{text}\n")
        counter = tmp_path / folder / "energy_uj"
        counter.write_text(f"{microjoules}\n")
        return counter

    return make


def test_a_wrapped_counter_is_differenced_modulo_its_range(zone):
    counter = zone("intel-rapl:0", "package-0", 900)
    with energy.measure() as reading:
        counter.write_text("100")
    assert (reading.source, reading.dram_joules) == ("rapl", None)
    assert reading.joules == pytest.approx(200e-6)


def test_polling_sees_every_wrap(monkeypatch):
    values, finished = [900, 100, 950, 50], threading.Event()

    def read():
        if len(values) > 1:
            return values.pop(0)
        finished.set()
        return values[0]

    monkeypatch.setattr(energy, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(
        energy,
        "rapl_counters",
        lambda domain: [energy.Counter(read, 1e-6, 1000)] if domain == "package" else [],
    )
    with energy.measure() as reading:
        assert finished.wait(30)
    assert reading.joules == pytest.approx((200 + 850 + 100) * 1e-6)


def test_packages_are_summed_and_nothing_is_counted_twice(zone):
    gains = {
        zone("intel-rapl:0", "package-0"): 100,
        zone("intel-rapl:1", "package-1"): 20,
        zone("intel-rapl:0:0", "core"): 70,
        zone("intel-rapl:0:1", "dram"): 5,
        zone("intel-rapl:2", "psys"): 400,
        zone("intel-rapl-mmio:0", "package-0"): 100,
    }
    with energy.measure() as reading:
        for counter, gain in gains.items():
            counter.write_text(str(gain))
    assert (reading.joules, reading.dram_joules) == pytest.approx((120e-6, 5e-6))


@pytest.mark.parametrize("fault", ["absent", "frozen", "unreadable", "vanishes", "garbled"])
def test_faulty_counters_give_no_joules(zone, fault):
    counters = [] if fault == "absent" else [zone(f"intel-rapl:{i}", "package") for i in (0, 1)]
    if fault == "unreadable":
        counters[1].unlink()
    with energy.measure() as reading:
        if counters:
            counters[0].write_text("5")
        if fault == "vanishes":
            counters[1].unlink()
        if fault == "garbled":
            counters[1].write_text("?")
        sum(range(10**5))
    assert (reading.source, reading.joules) == ("none", None)
    assert reading.cpu_seconds > 0 and reading.wall_seconds > 0


def test_an_error_passes_through_and_stops_the_watcher(zone):
    zone("intel-rapl:0", "package-0")
    with pytest.raises(KeyError), energy.measure():
        raise KeyError
    assert "energy" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize(
    ("millijoules", "joules"), [([1000, 3500], 2.5), ([7, 7], None), ([], None)]
)
def test_a_gpu_is_read_through_nvml_by_its_uuid(monkeypatch, millijoules, joules):
    class NVMLError(Exception):
        pass

    def consumption(handle):
        assert handle == "GPU-abc"
        if not millijoules:
            raise NVMLError("not supported")
        return millijoules.pop(0)

    fake = SimpleNamespace(
        NVMLError=NVMLError,
        nvmlInit=lambda: None,
        nvmlShutdown=lambda: None,
        nvmlDeviceGetHandleByUUID=lambda uuid: uuid,
        nvmlDeviceGetTotalEnergyConsumption=consumption,
    )
    monkeypatch.setitem(sys.modules, "pynvml", fake)
    monkeypatch.setattr(energy, "POLL_SECONDS", 60)
    stream = SimpleNamespace(synchronize=lambda: None)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: stream)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid="abc"))
    with energy.measure("cuda:1") as reading:
        pass
    assert (reading.source, reading.joules) == ("nvml" if joules else "none", joules)


def test_a_profile_is_per_call_and_reports_idle_power(zone, monkeypatch):
    counter = zone("intel-rapl:0", "package-0", span=10**12)
    monkeypatch.setattr(energy, "POLL_SECONDS", 60)

    def spend(microjoules):
        counter.write_text(str(int(counter.read_text()) + microjoules))

    monkeypatch.setattr(time, "sleep", lambda _: spend(1))
    result = energy.profile(lambda: spend(30), seconds=0.005, windows=3)
    assert (result.source, result.joules) == ("rapl", pytest.approx(30e-6))
    assert result.idle_watts > 0
    with pytest.raises(UserError, match="windows"):
        energy.profile(lambda: None, windows=0)


def test_importing_the_meter_imports_nothing_heavy():
    code = "import sys, wasspac.power.energy; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
