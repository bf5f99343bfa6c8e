"""A plug-in that asv loads on the target, to run a project's benchmarks in asv's own Python.

`asv run` by itself asks about the machine, needs the repository, writes into the checkout and drops
PYTHONPATH, which is what tells two sides apart. The plug-in calls the same discovery and the same
runner without any of that. It imports nothing of benchlab, and runs on old versions of Python.
"""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from asv import commands, config, environment, repo, runner, util
from asv.benchmarks import Benchmarks
from asv.plugin_manager import plugin_manager


def setup() -> None:
    """Do the whole job and exit. asv calls this function before it starts the user's subcommand."""
    os.chdir(os.environ["PWD"])  # asv has moved to the folder of benchlab's configuration.
    _keep_python_path()
    parser, _ = commands.make_argparser()
    args = parser.parse_args(sys.argv[1:-1])  # The last word names benchlab's configuration.
    benchmarks, env = _discover(args)
    if os.environ["BENCHLAB_ASV_STAGE"] == "list":
        rows = [{"name": name} for _, _, name in _selected(benchmarks)]
    else:
        rows = list(_measure(benchmarks, env, args))
    with open(os.environ["BENCHLAB_ASV_REPORT"], "w") as file:
        json.dump(rows, file)
    sys.exit(0)


def _keep_python_path() -> None:
    """Pass PYTHONPATH on with absolute paths, because a benchmark runs in a temporary folder."""
    variables = ("PYTHONPATH", "ASV_PYTHONPATH")
    paths = [path for name in variables for path in os.environ.get(name, "").split(os.pathsep)]
    joined = os.pathsep.join(os.path.abspath(path) for path in paths if path)
    if joined:
        os.environ.update(dict.fromkeys(variables, joined))


def _discover(args: Any) -> tuple[Any, Any]:
    if args.config:
        folder, args.config = os.path.split(os.path.abspath(args.config))
        os.chdir(folder)
    conf = config.Config.load(args.config)
    for plugin in conf.plugins:
        plugin_manager.import_plugin(plugin)
    conf.dvcs = "none"
    conf.environment_type = "existing"
    args.launch_method = args.launch_method or getattr(conf, "launch_method", None)
    # --python gives no type, as in ":same", and -E may give no Python.
    parts = [spec.partition(":") for spec in args.env_spec or [":"]]
    specs = [f"{kind or 'existing'}:{python or 'same'}" for kind, _, python in parts]
    envs = list(environment.get_environments(conf, specs))
    if args.range or len(envs) != 1 or not environment.is_existing_only(envs):
        raise util.UserError(
            "benchlab measures the code that one existing Python imports. Leave out the range of "
            "commits and the environments. bench.diff and bench.sweep check out and build commits."
        )
    return Benchmarks.discover(conf, repo.get_repo(conf), envs, [None], args.bench), envs[0]


def _selected(benchmarks: Any) -> Iterator[tuple[Any, int, str]]:
    """Each benchmark with each combination of parameters that --bench keeps: its index and name."""
    for name, benchmark in sorted(benchmarks.items()):
        kept = set(benchmarks.benchmark_selection[name] or [0])
        for index, values in enumerate(itertools.product(*benchmark["params"])):
            if index in kept:
                yield benchmark, index, f"{name}({', '.join(values)})" if values else name


def _measure(benchmarks: Any, env: Any, args: Any) -> Iterator[dict[str, Any]]:
    results = runner.run_benchmarks(
        benchmarks,
        env,
        show_stderr=True,
        quick=args.quick,
        extra_params=args.attribute,
        # A round is a process, as a launch is, so the launches take the place of further rounds.
        run_rounds=None if "rounds" in (args.attribute or {}) else [1],
        launch_method=args.launch_method,
    )
    values = {
        name: results.get_result_value(name, benchmark["params"])
        for name, benchmark in benchmarks.items()
    }
    for benchmark, index, name in _selected(benchmarks):
        yield {
            "name": name,
            "value": values[benchmark["name"]][index],
            "output": _last_line(results.stderr[benchmark["name"]] or "", name),
            **{key: benchmark[key] for key in ("type", "unit", "version")},
        }


def _last_line(output: str, name: str) -> str:
    """The end of one combination's output, which names its exception if it failed."""
    heading = "For parameters: "
    values = name.partition("(")[2][:-1]
    own = output.rpartition(f"{heading}{values}\n")[2].partition(heading)[0]
    return own.strip().rpartition("\n")[2][:1000]
