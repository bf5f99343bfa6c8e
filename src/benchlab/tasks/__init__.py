"""benchlab's invoke tasks. Each reads its options, makes one call, and prints the result.

from benchlab.tasks import namespace
"""

from benchlab.tasks.collection import make_namespace
from benchlab.tasks.program import install_fallback

__all__ = ["namespace"]

namespace = make_namespace()
install_fallback()
