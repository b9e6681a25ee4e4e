"""The tests that cannot run on Windows or under emulation, each with its reason."""

import os
import sys

import pytest

_STILL_LISTED = "under Wine, a removed file is listed in its folder until it is closed"
NOT_ON_WINDOWS = {
    "test_a_file_size_limit_leaves_the_earlier_output": "there is no setrlimit",
    "test_thousands_of_spills_with_64_open_files": "there is no setrlimit",
    "test_cut_output_fails_the_run": "there is no setrlimit",
    "test_a_signal_ends_the_run_and_leaves_nothing": "one process cannot be sent a signal",
    "test_standard_output_is_appended_to[/dev/stdout]": "there is no /dev",
    "test_standard_output_is_appended_to[/dev/fd/1]": "there is no /dev",
    "test_progress_is_drawn_on_a_terminal": "there is no openpty",
    "test_a_reader_that_has_left_ends_the_run_quietly": "a closed pipe gives another error",
    "test_a_script_needs_only_its_builddir": "there is no sh",
    "test_compare_times_and_scores_a_system": "there is no wait4",
    "test_a_benchmark_imports[scale]": "there is no getrusage",
    "test_child_processes[fork]": "there is no fork",
    "test_a_cluster_gives_exactly_the_counts_of_one_process": _STILL_LISTED,
    "test_a_missing_or_unreadable_shard_is_named": _STILL_LISTED,
    "test_workers_killed_halfway": "under Wine it never ends",
    "test_no_output_replaces_an_input_through_a_link": "symbolic links need a privilege",
}
NOT_UNDER_QEMU = {
    "test_the_budget_bounds_the_whole_process": "it would measure the emulator's memory",
}


def pytest_collection_modifyitems(items):
    reasons = NOT_ON_WINDOWS if sys.platform == "win32" else {}
    if os.environ.get("EMULATOR") == "qemu":
        reasons = NOT_UNDER_QEMU
    for item in items:
        if reason := reasons.get(item.name) or reasons.get(item.originalname):
            item.add_marker(pytest.mark.skip(f"{item.name}: {reason}"))
