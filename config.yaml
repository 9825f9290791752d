# yaml-language-server: $schema=config.schema.json
# Every key is optional, and `--config KEY=VALUE` overrides this file.
# `wasspac keys` lists them all; so does docs/configuration.md.

results: results
# preset: demo            # demo, linear, table1 or paper
# protocol: published     # published, text or corrected
# datasets: [yeast, pendigits]
# replicas: 8
# mirror: /data/wasspac   # raw files as DATASET/FILE, in place of downloads

# Your own files:
# data:
#   - {data: wine.csv, label: quality}
#   - {data: adult.data, test_data: adult.test, label: -1}
