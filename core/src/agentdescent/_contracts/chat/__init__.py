"""What a task may have beside its prompt, read from any provider's shape into one."""
