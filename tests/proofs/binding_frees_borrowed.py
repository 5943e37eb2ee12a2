from example import Car

car = Car()
car.engine()
print(car.engine().power)
