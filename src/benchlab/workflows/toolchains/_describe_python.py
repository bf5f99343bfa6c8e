"""Prints what an interpreter has installed, as JSON. It runs in the user's Python, 3.8 or newer."""

import json
import site
import sys
from importlib import metadata


def describe(distribution: metadata.Distribution) -> object:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    return {
        "name": distribution.metadata["Name"] or "",
        "url": origin.get("url", ""),
        "editable": origin.get("dir_info", {}).get("editable", False),
        "folder": str(distribution.locate_file("")),
        "record": distribution.read_text("RECORD") or "",
        "scripts": {
            entry.name: entry.value
            for entry in distribution.entry_points
            if entry.group == "console_scripts"
        },
    }


if __name__ == "__main__":
    sites = [*site.getsitepackages(), site.getusersitepackages()]
    description = {
        "prefix": sys.prefix,
        "path": [entry for entry in sys.path if entry],
        "sites": [folder for folder in sys.path if folder in sites],
        "distributions": [describe(each) for each in metadata.distributions()],
    }
    json.dump(description, sys.stdout)
