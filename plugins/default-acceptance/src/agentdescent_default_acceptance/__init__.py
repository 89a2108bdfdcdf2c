"""The default gate: a Beta test with annealed risk and a regression guard."""
