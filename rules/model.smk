# The model that a run on a user's file ends with.


rule model:
    """Choose a model on the validation rows, train it on all training rows, and certify it."""
    input:
        JOBS.candidates_of_model,
        recheck(JOBS.model),
    output:
        "<preset>/{model_name}.npz",
    wildcard_constraints:
        model_name="model|models/[^/]+",
    log:
        f"<logs>/{SETTINGS.output.name}/{{model_name}}.log",
    params:
        job=JOBS.model,
    resources:
        **request(JOBS.model, SETTINGS, trains=True),
    conda:
        ENVIRONMENT
    script:
        "../scripts/model.py"
