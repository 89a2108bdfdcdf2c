"""A pytest plugin. A shell starts a background job with Ctrl-C ignored, and some tests send it."""

import signal


def pytest_configure():
    signal.signal(signal.SIGINT, signal.default_int_handler)
