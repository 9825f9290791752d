# The target `reference`: committed records → facts.json → the report, the plots and the README.
# The records are inputs, and never outputs. Times mean nothing after a checkout, so every command
# rebuilds everything.
from wasspac.config.experiments import experiments as published_experiments
from wasspac.files import REFERENCE, SCRATCH, WORKFLOW
from wasspac.workflow.plan import just_now

FOLDER_MARK = str(SCRATCH / "reference" / "{experiment}.done")


rule reference_folder:
    """The tables and plots that answer one experiment's question, from its records."""
    input:
        lambda wildcards: published_experiments()[wildcards.experiment].record_files(),
        lambda _: just_now(),
    output:
        FOLDER_MARK,
    log:
        "<logs>/reference/{experiment}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/reference_folder.py"


rule facts:
    """Every number that a published sentence uses."""
    input:
        expand(FOLDER_MARK, experiment=published_experiments()),
    output:
        update(str(REFERENCE / "facts.json")),
    log:
        "<logs>/reference/facts.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/facts.py"


rule answer:
    """The front page of the report and of the README, and the fair tests' page."""
    input:
        facts=rules.facts.output,
    output:
        report=update(str(REFERENCE / "report.html")),
        readme=update(str(WORKFLOW / "README.md")),
    log:
        f"<logs>/{SETTINGS.output.name}/answer.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/answer.py"


rule reference:
    """The target: everything under results/reference that is not a record."""
    input:
        rules.answer.output,
    localrule: True
