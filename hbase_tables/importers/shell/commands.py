"""The names of the shell's commands, to tell a statement that is skipped from one that we do not understand."""

import re

SILENT = frozenset({"puts", "print", "p", "sleep", "require", "include", "import", "java_import"})
"""Ruby's own, with no effect on a cluster."""

_COMMAND = re.compile(
    r"""
    put | get | scan | count | append | incr | delete | deleteall | grant | revoke | user_permission
    | desc | describe | status | version | whoami | help | table_help | tools | trace | debug | rit | processlist
    | flush | flush_master_store | compact | major_compact | compact_rs | merge_region | move | assign | unassign
    | snapshot | restore_snapshot | normalize | balancer | regioninfo | locate_region | close_region
    | wal_roll | zk_dump
    | alter_status | compaction_state | truncate_region | change_sft | change_sft_all | stop_master | stop_regionserver
    | (list|get|show|is|set|clear|describe|delete|update|decommission|recommission)_\w+
    | \w+_(switch|enabled|run|throttle|quota|replication)
    | \w+_(peer|rsgroup|labels)(_\w+)?
    """,
    re.VERBOSE,
)
_SCHEMA = re.compile(r"(create|alter|drop|disable|enable|truncate)(_[a-z]+)?|exists|list|exit|quit|split|clone_\w+")


def is_command(name: str) -> bool:
    return name in SILENT or bool(_COMMAND.fullmatch(name))


def starts_statement(line: str) -> bool:
    """Whether a line among others that are not Ruby looks like a shell command."""
    found = re.match(r"\s*(?:\w+\s*=\s*)?([a-z_]+)(?:\s*$|\s*\(?\s*['\"])", line)
    return bool(found and (is_command(found[1]) or _SCHEMA.fullmatch(found[1])))
