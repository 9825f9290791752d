# Check the configuration before anything else, and name the folders and wildcards.
import shlex
import sys

from wasspac.config.config_file import read_config
from wasspac.config.settings import Settings
from wasspac.errors import plain_errors
from wasspac.workflow.monitor import NOW, Monitor
from wasspac.workflow.resources import if_short, on_node, request
from wasspac.workflow.wildcards import Jobs

with plain_errors():
    if read_config():

        configfile: "config.yaml"

    SETTINGS = Settings.from_config(config)

if not workflow.is_main_process:
    SETTINGS = on_node(SETTINGS)

JOBS = Jobs(SETTINGS)
MONITOR = Monitor(JOBS, say=logger.info)
ENVIRONMENT = "../envs/environment.yaml"

if workflow.is_main_process:
    MONITOR.check_grid()
    logger.info("", extra={"estimate": MONITOR.estimate})  # for `--logger wasspac`

# Snakemake starts scripts with this path, unquoted. Only one with spaces or the like changes.
if Path(sys.executable).exists():
    sys.executable = shlex.quote(sys.executable)


pathvars:
    raw=str(JOBS.store.root / "raw"),
    cells=str(SETTINGS.cells),
    preset=str(SETTINGS.output),
    logs=str(SETTINGS.logs),
    benchmarks=str(SETTINGS.results / "benchmarks"),


wildcard_constraints:
    variant="(published|text|corrected|practical)(-[0-9a-f]{8})?",
    dataset="[^/]+",
    model="linear|nn",
    K=r"[1-9]\d*",
    eps="[^/]+",
    shard=r"0|[1-9]\d*",
    seed=r"\d+",
    digest="[0-9a-f]{8}",


def recheck(job):
    """An input that makes Snakemake rerun a job whose files are damaged or out of date.

    It is a file newer than any output, and `ancient` for every job that is in order.
    """

    def now(wildcards):
        if not workflow.is_main_process:  # on a cluster's node, the choice has been made
            return ancient(str(NOW))
        return MONITOR.now if MONITOR.is_due(job(wildcards)) else ancient(MONITOR.now)

    return now


onstart:
    MONITOR.start(is_local=workflow.local_exec)


onsuccess:
    MONITOR.succeed()


onerror:
    MONITOR.fail()
