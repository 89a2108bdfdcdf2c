from agentdescent._contracts.results import StoredRun


def open_run(run_dir: str) -> StoredRun:
    """Being written. Reads RUN_DIR/ledger.sqlite, in progress too, or raises LedgerError."""
    raise NotImplementedError
