import weakref

TRACING = False


class Tracer:
    """Remembers which graph node stands for each of the caller's tensors."""

    def __init__(self):
        self.nodes = {}

    def track(self, tensor, node):
        self.nodes[id(tensor)] = node
        weakref.finalize(tensor, self.forget, id(tensor))

    def forget(self, key):
        del self.nodes[key]


def trace(model, inputs):
    global TRACING
    TRACING = True
    outputs = model(inputs)
    TRACING = False
    return outputs
