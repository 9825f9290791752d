# The model that a run on a user's file ends with.
MODEL = PLAN.job("<preset>/{model_name}.npz")


rule model:
    """Choose a model on the validation rows, train it on all training rows, and certify it."""
    input:
        PLAN.inputs_of(MODEL),
        settings=SUMMARY.file("model"),
    output:
        "<preset>/{model_name}.npz",
    wildcard_constraints:
        model_name="model|models/[^/]+",
    log:
        f"<logs>/{SETTINGS.output.name}/{{model_name}}.log",
    params:
        settings=SUMMARY.digest("model"),
    resources:
        **request(MODEL, SETTINGS),
    conda:
        ENVIRONMENT
    script:
        "../scripts/model.py"


rule model_section:
    """The report's opening: the model's test error and certificate, beside the baselines."""
    input:
        models=PLAN.models,
        settings=SUMMARY.file("model"),
    output:
        "<preset>/.sections/model.json",
    log:
        f"<logs>/{SETTINGS.output.name}/model_section.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/model_section.py"
