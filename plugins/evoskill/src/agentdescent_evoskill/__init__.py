"""EvoSkill: a top-K frontier of skill libraries."""
