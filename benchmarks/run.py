"""Time rlcli beside its peers, in one run, and print Markdown tables.

python benchmarks/run.py              everything, in over half an hour
python benchmarks/run.py c_baseline   the sections named
"""

import argparse
import contextlib
import os
import platform
import tempfile

import llvmlite.binding

import bandit_studies
import defaults
import gradebook
import intervals
import many_runs
import own_problems
import planning
import quality
import rates
import release
import solver
import waits

SECTIONS = {
    section.__name__: section
    for section in (
        rates.c_baseline,
        release.release,
        release.learners,
        rates.bandits,
        bandit_studies.bandit_studies,
        rates.frameworks,
        rates.python_path,
        own_problems.own_problems,
        planning.planning,
        waits.start_up,
        many_runs.many_runs,
        many_runs.cores,
        solver.solver,
        waits.large_tables,
        waits.large_inputs,
        waits.batches,
        gradebook.gradebook,
        waits.every_command,
        defaults.defaults,
        defaults.td_methods,
        quality.answers,
        intervals.coverage,
        intervals.coverage_elsewhere,
        intervals.verdicts,
        intervals.estimators,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time rlcli beside its peers.")
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()}. Choose from: {', '.join(SECTIONS)}")
    # An installed package has its bytecode, so the processes that are timed should too.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(f"On {llvmlite.binding.get_host_cpu_name()}, with Python {platform.python_version()}.")
    for name in names:
        print(f"\n## {name}\n\n{SECTIONS[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            SECTIONS[name]()


if __name__ == "__main__":
    main()
