# Check the configuration before anything else, and name the folders and wildcards.
from wasspac.config.config_file import read_config
from wasspac.errors import plain_errors
from wasspac.garbage import collect_rarely
from wasspac.workflow import workarounds
from wasspac.workflow.configuration import check_text_is_kept, keys_of_the_last_run, settings_for
from wasspac.workflow.monitor import Monitor
from wasspac.workflow.plan import Planner
from wasspac.workflow.resources import if_short, request
from wasspac.workflow.summary_settings import SummarySettings

collect_rarely()
with plain_errors():
    if read_config():

        configfile: "config.yaml"

    if workflow.is_main_process:
        check_text_is_kept(config, read_config(as_written=True) | workarounds.written_config())
    if workarounds.makes_report() and config == read_config():
        config.update(keys_of_the_last_run())
    SETTINGS = settings_for(config, workarounds.written_paths(), not workflow.is_main_process)

PLAN = Planner(SETTINGS)
SUMMARY = SummarySettings(PLAN, workflow)
MONITOR = Monitor(SUMMARY, say=logger.info)
ENVIRONMENT = "../envs/environment.yaml"

if workflow.is_main_process:
    MONITOR.check()
    logger.info("", extra={"estimate": MONITOR.estimate})  # for `--logger wasspac`
workarounds.quote_python()


pathvars:
    raw=str(PLAN.store.root / "raw"),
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


onstart:
    workarounds.bound_threads(workflow)
    MONITOR.start()


onsuccess:
    MONITOR.succeed()


onerror:
    MONITOR.fail()
