import time


def processor_seconds(process):
    """What a running process has used so far. The clock's id is Linux's clock_getcpuclockid(pid)."""
    return time.clock_gettime(~process.pid << 3 | 2)
