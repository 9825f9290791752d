# The model that a run on a user's file ends with. One job makes it, since its runs are short.
MODEL = PLAN.job("<preset>/{model_name}.npz")


rule model:
    """Train the members, weigh them on validation rows, and test and certify their mean."""
    input:
        PLAN.inputs_of(MODEL),
        settings=SUMMARY.file("model"),
    output:
        "<preset>/{model_name}.npz",
        page="<preset>/.sections/{model_name}.html",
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
