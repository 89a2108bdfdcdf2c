"""[artifact.parts]: finds each text in the user's files, and writes another in its place."""
