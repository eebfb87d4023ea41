import time


def until(condition, seconds=60, what="a condition"):
    """Returns the condition's first true value. The limit only ends a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value
