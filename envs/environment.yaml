# The libraries come from pip at the pins of requirements.txt, so that both give the same bits.
name: wasspac
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - chardet==7.8.0
      - clevercsv==0.8.5
      - filelock==4.7.0
      - jinja2==3.1.6
      - markdown-it-py==4.4.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pillow==13.0.0
      - platformdirs==4.16.0
      - pot==0.9.7.post1
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pydantic-core==2.50.5
      - pygments==2.21.1
      - python-calamine==0.11.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - snakemake==9.27.2
      - snakemake-executor-plugin-cluster-generic==1.0.9
      - snakemake-executor-plugin-slurm==2.8.0
      - tabulate==0.10.0
      - threadpoolctl==3.8.0
      - torch==2.13.0
      - tqdm==4.70.2
      - xopen==2.1.0
