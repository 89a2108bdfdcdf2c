import pytest


@pytest.fixture(params=[False, True], ids=["rounds", "barrier-free"])
def asynchronous(request):
    return request.param
