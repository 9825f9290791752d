"""The published answer: committed records → `facts.json` → sentences, tables and plots."""
