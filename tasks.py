"""benchlab's tasks, for `invoke` in a checkout. Your own can be added to `namespace`."""

import os
import sys
from pathlib import Path

# invoke turns the bytecode cache off, and benchlab would be compiled anew at each start.
sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))
sys.path.insert(0, str(Path(__file__).parent / "src"))

from benchlab.tasks import namespace  # noqa: E402, F401
