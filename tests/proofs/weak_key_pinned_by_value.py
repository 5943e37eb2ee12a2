from example import VIEWS, view_of
from probes import Thing, fate


def viewed():
    model = Thing()
    assert view_of(model) is view_of(model)
    return model


print(f"{fate(viewed)}, views: {len(VIEWS)}")
