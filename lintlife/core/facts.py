"""Facts about libraries. The built-in table and a project's settings have the same shape."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

from lintlife.core.holders import Holder, Holders, Row, parse_row
from lintlife.core.signatures import parse_signature
from lintlife.core.toml_table import Table

Names = tuple[str, ...]


@dataclass(frozen=True)
class Facts:
    """Each field is a key of a file in rules/facts/, which says what it means."""

    arenas: Names = ()
    destroying_arenas: Names = ()
    arena_factories: Names = ()
    destructor_registrars: Names = ()
    raw_allocators: Names = ()
    freeing_calls: Names = ()
    destroying_wrappers: Names = ()
    memory_owners: Names = ()
    inline_wrappers: Names = ()
    smart_pointers: Names = ()
    non_owners: Names = ()
    handle_types: Names = ()
    borrowed_handle_types: Names = ()
    immortal_handle_types: Names = ()
    immortal_objects: Names = ()
    class_handle_types: Names = ()
    class_makers: Names = ()
    value_handle_types: Names = ()
    reference_releasers: Names = ()
    typed_by_argument: Names = ()
    callable_types: Names = ()
    erased_types: Names = ()
    wrapping_calls: Names = ()
    exit_safe_types: Names = ()
    python_headers: Names = ()
    header_packages: Names = ()
    unread_headers: Names = ()
    kept_macros: Names = ()
    platform_macros: Names = ()
    never_returning_calls: Names = ()
    macros: Names = ()
    resultless_methods: Names = ()
    handle_accessors: Names = ()
    built_in_types: Names = ()
    type_tests: Names = ()
    value_refusing_calls: Names = ()
    size_types: Names = ()
    size_calls: Names = ()
    integer_limits: Names = ()
    improbable_exceptions: Names = ()
    memory_exceptions: Names = ()
    value_exceptions: Names = ()
    type_exceptions: Names = ()
    slot_tables: Names = ()
    type_slots: Names = ()
    set_up_functions: Names = ()
    generator_marks: Names = ()
    signatures: Names = ()
    binding_namespaces: Names = ()
    module_macros: Names = ()
    registries: Names = ()
    registry_macros: Names = ()
    registry_lookups: Names = ()
    registry_prefix_loaders: Names = ()
    gil_acquirers: Names = ()
    gil_releasers: Names = ()
    gil_free_calls: Names = ()
    gil_calls: Names = ()
    reading_calls: Names = ()
    handle_functions: Names = ()
    handle_methods: Names = ()
    error_methods: Names = ()
    shutdown_checks: Names = ()
    true_while_alive: Names = ()
    true_at_shutdown: Names = ()
    interpreter_starters: Names = ()
    interpreter_stoppers: Names = ()
    late_exit_hooks: Names = ()
    synchronous_calls: Names = ()
    importing_calls: Names = ()
    python_running_calls: Names = ()
    thread_starters: Names = ()
    lock_guards: Names = ()
    capsule_constructors: Names = ()
    iterator_factories: Names = ()
    view_types: Names = ()
    buffer_types: Names = ()
    converted_types: Names = ()
    view_constructors: Names = ()
    ownerless_views: Names = ()
    view_anchors: Names = ()
    filling_calls: Names = ()
    copying_arrays: Names = ()
    process_wide_calls: Names = ()
    process_wide_objects: Names = ()
    cosmetic_state: Names = ()
    restoring_contexts: Names = ()
    failing_calls: Names = ()
    holders: Names = ()
    keeping_calls: Names = ()
    holding_calls: Names = ()
    forgetting_calls: Names = ()
    weak_containers: Names = ()
    locks: Names = ()
    locked_queues: Names = ()
    resources: Names = ()
    closing_wrappers: Names = ()
    method_caches: Names = ()
    address_accessors: Names = ()
    copying_calls: Names = ()

    @cached_property
    def holder_table(self) -> Holders:
        entries = (Row(Holder.ENTRY, callee) for callee in self.keeping_calls)
        caches = (Row(Holder.CACHE, callee) for callee in self.method_caches)
        return Holders([*map(parse_row, self.holders), *entries, *caches])

    def extended(self, parent: Table, key: str) -> "Facts":
        keys = {field.name.replace("_", "-"): field.name for field in fields(self)}
        table = parent.table(key, keys)
        for rows, parse in (("signatures", parse_signature), ("holders", parse_row)):
            for text in table.strings(rows):
                try:
                    parse(text)
                except ValueError as error:
                    table.refuse(rows, f"holds `{text}`, which {error}")
        added = {name: getattr(self, name) + table.strings(key) for key, name in keys.items()}
        return replace(self, **added)
