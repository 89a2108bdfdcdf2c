"""The records, errors and protocols that core and plugins share."""
