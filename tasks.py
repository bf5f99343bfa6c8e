"""benchlab's tasks, for `invoke` in a checkout."""

import os
import sys
from pathlib import Path

sys.dont_write_bytecode = bool(
    os.environ.get("PYTHONDONTWRITEBYTECODE")
)  # invoke turns the cache off.
sys.path.insert(0, str(Path(__file__).parent / "src"))

from benchlab.tasks.namespace import collection  # noqa: E402

namespace = collection()
