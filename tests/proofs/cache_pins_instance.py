from example import Catalogue
from probes import fate


def used():
    catalogue = Catalogue()
    assert catalogue.price("tea") == catalogue.price("tea") == 3
    assert catalogue.price.cache_info().hits == 1
    return catalogue


print(fate(used))
