# Raw files, then rows in the unit ball.


rule download:
    """Get a raw file and verify it, on this host: cluster nodes are often offline."""
    input:
        recheck(JOBS.download),
    output:
        update("<raw>/{dataset}/{file}"),
    log:
        "<logs>/raw/{dataset}/{file}.log",
    params:
        job=JOBS.download,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/download.py"


rule variant:
    """Spell out the settings that a folder of cells stands for."""
    input:
        recheck(JOBS.variant),
    output:
        "<cells>/{variant}/settings.json",
    log:
        "<logs>/{variant}/settings.log",
    params:
        job=JOBS.variant,
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/variant.py"


rule prepare:
    """Scale a dataset into the unit ball, and split it in half."""
    input:
        JOBS.raw_files,
        "<cells>/{variant}/settings.json",
        recheck(JOBS.data),
    output:
        "<cells>/{variant}/{dataset}/data.json",
    log:
        "<logs>/{variant}/{dataset}/data.log",
    benchmark:
        "<benchmarks>/{variant}/{dataset}/data.tsv"
    params:
        job=JOBS.data,
    resources:
        **request(JOBS.data, SETTINGS),
    group:
        if_short(JOBS.data, "short_prepare")
    conda:
        ENVIRONMENT
    script:
        "../scripts/prepare.py"
