import gc
import weakref

from example import Raster

gc.disable()
raster = Raster(10_000_000)
assert raster.at[5] == 0
probe = weakref.ref(raster)
del raster
print("freed" if probe() is None else "waits for the collector")
