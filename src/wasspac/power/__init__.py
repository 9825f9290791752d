"""Power-efficient learning, after Loustau, Chee and Gay (2021). `docs/power.md` is the manual.

Import what you need from its module: this file imports nothing, so that a job which only measures
its energy does not wait for torch.
"""
