from example import Chart

chart = Chart()
callback = chart.on_change()
print("dead" if callback is None else callback())
