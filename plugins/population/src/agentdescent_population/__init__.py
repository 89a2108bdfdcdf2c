"""The aggregator that hosts selection policies over an archive."""
