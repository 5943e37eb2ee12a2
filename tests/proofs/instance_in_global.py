from example import Session
from probes import fate


def used():
    session = Session()
    assert session in Session.active
    return session


print(fate(used))
