"""A task-by-task gate that bounds the risk of a false commit over a whole run."""
