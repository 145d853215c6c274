"""Whether logs agree with physics, asked before anything is fitted to them."""

from sim2real.wheeled.logs.checks.findings import Keys
from sim2real.wheeled.logs.checks.verdict import check_runs

__all__ = ["Keys", "check_runs"]
