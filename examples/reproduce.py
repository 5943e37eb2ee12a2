"""Exports one model after another. Try: lintlife trace -- python reproduce.py"""

COMPILED = {}


class Model:
    def __init__(self):
        self.weights = bytearray(1_000_000)

    def forward(self):
        return sum(self.weights)


def export(model):
    COMPILED[id(model)] = model.forward


for _ in range(30):
    export(Model())
