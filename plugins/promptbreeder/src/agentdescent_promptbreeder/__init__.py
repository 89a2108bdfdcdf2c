"""PromptBreeder: binary tournaments over prompts and their mutation prompts."""
