"""From a TOML file to the arguments of `evolve()`."""
