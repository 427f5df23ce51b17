"""Reading and ending processes, any of which may end by itself once it has been listed."""

from contextlib import suppress

import psutil


def read(processes, fact):
    """`fact(process)` by process, for those that are still there."""
    facts = {}
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            facts[process] = fact(process)
    return facts


def commands(processes):
    """One that is on its way out has none."""
    lines = read(processes, lambda process: " ".join(process.cmdline()))
    return {process: line for process, line in lines.items() if line}


def alive(processes):
    states = read(processes, lambda p: p.is_running() and p.status() != psutil.STATUS_ZOMBIE)
    return [process for process, is_alive in states.items() if is_alive]


def kill(processes):
    """Those that it killed."""
    return [*read(processes, psutil.Process.kill)]
