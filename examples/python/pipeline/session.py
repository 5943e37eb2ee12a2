from . import _core


class Session:
    """Compiles graphs, with passes that may be written in Python."""

    def __init__(self, options):
        self.options = options

    def add_pass(self, name, function):
        _core.put_pass(name, lambda graph: function(graph, self.options))

    def __del__(self):
        _core.tidy()
