from example import LISTENERS, Chart
from probes import fate

print(f"{fate(Chart)}, listeners: {len(LISTENERS)}")
