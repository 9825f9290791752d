# Validate the configuration before anything else, and report on the run as a whole.
from snakemake_interface_executor_plugins.settings import DeploymentMethod

from wasspac.workflow.session import Session

if Path("config.yaml").exists():

    configfile: "config.yaml"


session = Session(
    config,
    scripts=Path(workflow.basedir) / "scripts",
    leads=workflow.is_main_process,
    deployed=DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method,
)
ENVIRONMENT = "../envs/environment.yaml"


wildcard_constraints:
    goal="tables|certify|power",
    key="[0-9a-f]+",


onstart:
    session.start()


onsuccess:
    session.succeed()


onerror:
    session.fail()
