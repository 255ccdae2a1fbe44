import time


def eventually(check, *, seconds=60):
    """Returns the first truthy result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"Still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result
