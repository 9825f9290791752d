# Raw files, then rows in the unit ball.


rule download:
    """Get a raw file and verify it, on this host: cluster nodes are often offline."""
    input:
        PLAN.check_raw_file,
    output:
        update("<raw>/{dataset}/{file}"),  # so that --forceall verifies it, and fetches nothing
    log:
        "<logs>/raw/{dataset}/{file}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/download.py"


rule variant:
    """Spell out the settings that a folder of cells stands for."""
    input:
        PLAN.inputs_of(PLAN.job("<cells>/{variant}/settings.json")),
    output:
        "<cells>/{variant}/settings.json",
    log:
        "<logs>/{variant}/settings.log",
    params:
        json=PLAN.variant_json,
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "printf '%s\\n' {params.json:q} > {output:q} 2> {log:q}"


PREPARE = PLAN.job("<cells>/{variant}/{dataset}/data.json")


rule prepare:
    """Scale a dataset into the unit ball, and split it in half."""
    input:
        PLAN.inputs_of(PREPARE),
        "<cells>/{variant}/settings.json",
    output:
        "<cells>/{variant}/{dataset}/data.json",
    log:
        "<logs>/{variant}/{dataset}/data.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/data.tsv"
    resources:
        **request(PREPARE, SETTINGS),
    group:
        if_short(PREPARE, "short_prepare")
    conda:
        ENVIRONMENT
    script:
        "../scripts/prepare.py"
