import copy
import pickle

from example import Catalogue
from probes import fate


def used():
    catalogue = Catalogue()
    assert catalogue.price("tea") == catalogue.price("tea") == 3
    assert pickle.loads(pickle.dumps(catalogue)).price("tea") == 3
    assert copy.deepcopy(catalogue).price.__self__ is not catalogue
    return catalogue


print(fate(used))
