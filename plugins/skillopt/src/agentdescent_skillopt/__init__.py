"""SkillOpt: bounded edits to one skill document behind a strict gate."""
