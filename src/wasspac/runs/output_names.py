"""The names that wasspac writes in an output folder, as regular expressions."""

CERTIFIED_INDEX = ".certified.json"
"""The file that says where the model of each row of `certificates.csv` is stored."""
SECTIONS = ".sections"
"""The folder of the report's sections."""

PAPER_PLOT = r"paper_against_ours|(risk_against_alpha|online_error)_(linear|nn)"
SWEEP_PLOT = r"compare_\w+"
PAPER_PLOTS = rf"figures/({PAPER_PLOT})\.(png|pdf)"
SWEEP_PLOTS = rf"figures/{SWEEP_PLOT}\.(png|pdf)"
TABLES = r"runs\.csv|tables/(table\d\.(md|tex)|tables\.tex)"
COMPARISON_TABLES = r"tables/compare-[a-z0-9.-]+\.tex"
COMPARISON = rf"compare\.csv|tables/compare\.(md|tex)|{COMPARISON_TABLES}|{SWEEP_PLOTS}"
DIFF = r"diff\.(csv|md|tex)"
MODELS = r"model\.npz|models/[^/]+\.npz"
_CERTIFICATES = (
    r"certificates\.csv|certificate_ideas\.csv|tables/certificates\.(md|tex)|"
    r"figures/(certificates(_\d+)?|risk_bounds)\.(png|pdf)|\.certified\.json"
)
_STUDIES = (
    r"theory/(tables\.(md|tex)|(batch|bounds|drift|excess|narrowing)\.(csv|png|pdf))|"
    r"power/[a-z0-9-]+-[a-z]+\.(md|tex|png|pdf|csv)"
)
SUMMARIES = "|".join(
    [r"report\.html|claims\.(md|tex)", TABLES, PAPER_PLOTS, DIFF, COMPARISON, _CERTIFICATES]
)
"""The files that describe the runs on some data."""
RESERVED = rf"{SUMMARIES}|{MODELS}|{_STUDIES}|verify\.csv"
"""Every name."""
