"""The graph builder, the solver and the printer, with strings for syntax."""

from lintlife.flow.builder import Builder
from lintlife.flow.graph import Kind, Way
from lintlife.flow.printer import render
from lintlife.flow.solver import every_way, solve


def lines(builder):
    return render(builder.finish(), str).splitlines()


def leaving(builder, name):
    builder.open_scope(lambda: builder.step(name, kind=Kind.LEAVE))


def test_scopes_close_innermost_first_on_every_way_out():
    builder = Builder()
    with builder.block():
        leaving(builder, "a")
        builder.step("work", may_raise=True)
        leaving(builder, "b")
        builder.ends, otherwise = builder.test("done")
        builder.return_()
        builder.ends = otherwise
    assert lines(builder) == [
        "entry -> 1",
        "1: work -> 3, raise 2",
        "2: leave a -> unwind",
        "3: test done -> true 4, false 6",
        "4: leave b -> 5",
        "5: leave a -> return",
        "6: leave b -> 7",
        "7: leave a -> return",
    ]


def test_jumps_to_one_target_share_their_clean_up():
    builder = Builder()
    leaving(builder, "a")
    for name in "xyz":
        builder.step(name, may_raise=True)
    assert sum(node.kind is Kind.LEAVE for node in builder.finish().nodes) == 2


def test_a_clean_up_that_raises_goes_to_the_handler_around_its_scope():
    builder = Builder()
    inner = builder.label()
    builder.open_scope(lambda: builder.step("finally", may_raise=True))
    with builder.aiming(on_raise=inner):
        builder.return_()
    assert lines(builder) == ["entry -> 1", "1: finally -> return, raise unwind"]


def counting_loop():
    builder = Builder()
    head = builder.label()
    builder.place(head)
    builder.ends, done = builder.test("more")
    builder.step("count")
    builder.jump(head)
    builder.ends = done
    return builder.finish()


def test_the_solver_follows_a_back_edge_and_gives_a_shortest_path():
    graph = counting_loop()
    solution = solve(graph, 0, lambda n, s: every_way(n, min(2, s + (n.syntax == "count"))))
    assert solution.is_complete
    assert solution.states_at(graph.returned) == [0, 1, 2]
    assert solution.states_at(graph.unwound) == []
    path = [(m.node.syntax, m.way) for m in solution.path_to(graph.returned, 1) if m.node.syntax]
    assert path == [("more", Way.TRUE), ("count", Way.NEXT), ("more", Way.FALSE)]


def test_the_solver_says_when_it_stops_at_its_bound():
    solution = solve(counting_loop(), 0, lambda n, s: every_way(n, s + 1), most_states=50)
    assert not solution.is_complete
