from example import ones

print(ones(3).tolist())
