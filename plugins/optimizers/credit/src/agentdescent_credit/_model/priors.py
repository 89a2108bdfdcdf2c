"""What the model believes before the first call. Margins are in log odds of a pass."""

EASE, EASE_SPREAD = 5.0, 3.5
"""The mean and the spread of a task's margin once its causes are mended."""
HOPELESS = 0.02
"""The least share of tasks that no edit can make pass, as when the label is wrong."""
FLIP = 0.04
"""The chance that a score is reversed, whatever the margin."""
DRAG, DRAG_SPREAD = 0.01, 0.04
"""What each edit takes from every margin."""
HIT = 0.1
"""The share of its chance of a pass that a task keeps when an edit breaks it."""
MEMORIZED = 0.25
"""The chance that an edit passes its own task for a reason that no other task shares."""

STRENGTHS = (0.4, 0.05, 0.1, 0.15, 0.3)
"""The shares of edits that mend their cause by each level."""
FURTHER_STRENGTHS = (0.7, 0.02, 0.04, 0.07, 0.17)
"""The same for each further cause of an edit that was written for several tasks."""
STRAY = 0.025
"""The chance that an edit for one task is about another's cause. It grows with more tasks."""
HARMFUL_SHARES = (0.15, 0.01)
"""The share of edits that break many tasks: of those that mend nothing, and of the others."""
LARGE_RATES = {0.08: 0.85, 0.2: 0.12, 0.6: 0.03}
"""The shares of tasks that a harmful edit may break, and how common each is."""
SMALL_RATES = {0.03: 0.5, 0.3: 0.5}
"""The same for any other edit, in tasks of the whole run."""

MODES = (0.35, 0.45, 0.2)
"""The shares of causes with nothing to mend, whose edits overlap, and whose edits add up."""
SECOND_CAUSE = 0.15
"""The share of tasks that have two causes."""
CONCENTRATION, DISCOUNT = 2.0, 0.4
"""Of the Pitman-Yor process that deals tasks to causes."""
LIKENESS = 3.7
"""How strongly tasks that read alike are thought to share a cause."""

WEIGHT_IN_EDITS, WEIGHT_IN_TASKS, WEIGHT_IN_ROWS = 10.0, 15.0, 200.0
"""How much of the run's own data these beliefs count for, where the run revises them."""
