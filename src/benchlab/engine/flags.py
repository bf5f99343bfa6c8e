"""Single flags, for the tasks that have no options dataclass."""

from benchlab.options import FormatOptions, StoreOptions, VerdictOptions
from benchlab.suites.options import OnOptions, RunOptions

(STORE,) = StoreOptions.flags()
(FORMAT,) = FormatOptions.flags()
(ON,) = OnOptions.flags()
VERDICT = VerdictOptions.flags()
COMMON = RunOptions.flags()
