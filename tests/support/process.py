"""A pytest plugin that prepares the process in which the tests run."""

import gc
import signal


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and some tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.set_threshold(20_000)


def pytest_collection_finish():
    gc.freeze()  # The SDKs are imported by now, and every full collection would walk them.
