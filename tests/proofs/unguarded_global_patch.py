import contextlib

import example


def failing_job():
    assert example.DRY_RUN
    raise LookupError


with contextlib.suppress(LookupError):
    example.rehearse(failing_job)
print("still patched" if example.DRY_RUN else "restored")
