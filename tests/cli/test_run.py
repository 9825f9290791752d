import pytest

from wasspac.cli.run import snakemake_arguments
from wasspac.errors import UserError


def test_the_launcher_gathers_settings_and_rescues_targets():
    words = snakemake_arguments(["--config", "label=01", "certify", "-n", "--config", "K=4"])
    assert words[0] == "certify"
    assert words[3:] == ["-n", "--cores", "all", "--config", 'label="01"', 'priors="4"']
    assert "all" not in snakemake_arguments(["-c1"])
    assert snakemake_arguments(["claims"])[0] == "claims"
    for bad, message in (("a.b=1", "unknown config key"), ("certfy", "did you mean 'certify'")):
        with pytest.raises(UserError, match=message):
            snakemake_arguments([bad])


def test_a_broken_configfile_is_named_with_its_line(tmp_path):
    (tmp_path / "mine.yaml").write_text("seeds: 2\nmodels: a: b\n")
    with pytest.raises(UserError, match=r"mine\.yaml, line 2"):
        snakemake_arguments(["--configfile", str(tmp_path / "mine.yaml")])
