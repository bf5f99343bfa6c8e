"""Runs this folder as a package, wherever it was copied to."""

import json
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    folder = Path(__file__).absolute().parent
    sys.path[0] = str(folder.parent)
    try:
        if sys.hexversion < 0x030A0000:
            raise ModuleNotFoundError(name="Python 3.10 or newer")
        sys.exit(import_module(f"{folder.name}.commands").main())
    except ModuleNotFoundError as error:
        sys.stdout.write(json.dumps({"missing": error.name}) + "\n")
        sys.exit(2)
