"""How edits become text: merging them into an artifact, and folding that into a short one."""
