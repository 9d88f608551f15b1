"""The `funclearn` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from funclearn.errors import InputError, RunFailed
from funclearn.resources import tune_own_process, user_path


def run(args: argparse.Namespace) -> None:
    tune_own_process()
    from funclearn.runner.run import run

    parameters = dict(args.parameter) | _given(args, "data", "open_data")
    # The loaders would find this copy anyway, so the run must record it.
    parameters.setdefault("open_data", os.environ.get("OPEN_DATA") or None)
    run(args.notebooks, args.out, parameters, per_person=args.per_person)


def check(args: argparse.Namespace) -> None:
    from funclearn.files import BadInput
    from funclearn.runner.plan import parse_value
    from funclearn.study.reading import find_tables, read_study
    from funclearn.tasks.confidence_design import check_confidence_tables

    parameters = {name: parse_value(name, text) for name, text in args.parameter}
    for name in parameters.keys() - {"columns", "pairs_file"}:
        raise InputError(f"check takes the parameters 'columns' and 'pairs_file', not {name!r}.")
    counts, problems = check_confidence_tables(args.path, **parameters)
    study = None
    if find_tables(args.path) or not (counts or problems):
        try:
            study = read_study(args.path, parameters.get("columns"))
        except BadInput as error:
            problems = error.problems + problems
    if problems:
        print(*problems, sep="\n")
        raise InputError(f"{len(problems):,} problem{'s' * (len(problems) > 1)} in {args.path}.")
    print(f"The files are valid. {study!r}." if study else "The files are valid.")
    for name, count in counts.items():
        print(f"The confidence task's {name}: {count:,}.")
    for reason, rows in study.exclusions.groupby("reason") if study else []:
        people = rows["participant"].nunique()
        print(f"Excluded, {reason}: {rows['rows'].sum():,} row(s) of {people:,} participant(s).")
    kinds = list(study.guessing()["answers"]) if study else []
    for kind, what in {"constant": "all the same", "guessing": "no better than guessing"}.items():
        if kind in kinds:
            print(f"Kept, although their estimates are {what}: {kinds.count(kind):,} person(s).")


def simulate(args: argparse.Namespace) -> None:
    from funclearn.study import simulate_study

    study = simulate_study(args.seed, args.participants, scenario=args.scenario)
    study.write(args.folder)
    print(f"{study!r}. Written to {args.folder}.")


def open_data(args: argparse.Namespace) -> None:
    from funclearn.datasets.open_data import download

    download(args.folder)
    print(f"The public data is in {args.folder}.")


def experiment(args: argparse.Namespace) -> None:
    from funclearn.files.cells import read_text
    from funclearn.tasks import DataPipe, write_experiment
    from funclearn.tasks.conditions import parse_functions

    options = _given(args, "tasks", "horizons", "learning_types", "host", "links", "currency")
    addresses = _given(args, "completion_url", "service")
    if args.datapipe is not None:
        options["datapipe"] = DataPipe(args.datapipe, **addresses)
    elif addresses:
        raise InputError("--completion-url and --datapipe-url need --datapipe.")
    if args.functions:
        options["functions"] = parse_functions(args.functions)
    if args.consent:
        if args.consent.suffix.lower() in {".doc", ".docx", ".odt", ".pdf", ".rtf"}:
            raise InputError(f"Save {args.consent.name} as plain text (.txt) first.")
        options["consent"] = read_text(args.consent)
    print(write_experiment(args.folder, args.participants, args.seed, **options))


def collect(args: argparse.Namespace) -> None:
    from funclearn.tasks import DataPipe, collect

    datapipe = None if args.datapipe is None else DataPipe(args.datapipe)
    print(collect(args.records, args.study, ids=args.ids, datapipe=datapipe, paid=args.paid))


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: vars(args)[name] for name in names if vars(args)[name] is not None}


def _experiment_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--tasks", nargs="+", metavar="TASK", help="monsters, confidence or both")
    add("--consent", type=user_path, metavar="FILE", help="plain text to agree to first")
    add("--currency", metavar="CODE", help="of the bonus, such as GBP; default: USD")
    add("--host", metavar="URL", help="the address that DIR will have")
    add("--links", metavar="FILE", help="the private list of links; default: DIR-links.csv")

    add = command.add_argument_group("conditions", "The default is the paper's.").add_argument
    add("--functions", nargs="+", metavar="F", help='linear, quadratic or "NAME=FORMULA"')
    add("--horizons", nargs="+", type=int, metavar="N", help="cards to see, from 0 to 27")
    add("--learning", nargs="+", dest="learning_types", metavar="TYPE", help="active, passive")

    about = "One link serves any number of people, so --participants does not apply."
    add = command.add_argument_group("online collection", about).add_argument
    add("--datapipe", metavar="ID", help="DataPipe's experiment ID")
    add("--completion-url", metavar="URL", help="where people go once their record is stored")
    add("--datapipe-url", dest="service", metavar="URL", help="a stand-in for DataPipe")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="funclearn", description="A companion to two papers on how people learn functions."
    )
    top.add_argument("--version", action="version", version=version("funclearn"))
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    sub = {}
    for action, summary in [
        (run, "run the notebooks and build the report"),
        (check, "list every problem in a study"),
        (simulate, "write a simulated study"),
        (open_data, "download other researchers' public data"),
        (experiment, "write the two tasks as web pages"),
        (collect, "turn the tasks' records into a study"),
    ]:
        name = action.__name__.replace("_", "-")
        sub[action] = commands.add_parser(name, help=summary, description=summary)
        sub[action].set_defaults(action=action)

    sub[run].add_argument(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a name, or the path of your copy; default: all",
    )
    sub[run].add_argument("--data", metavar="PATH", help="a study; default: a simulated one")
    sub[run].add_argument("--open-data", metavar="DIR", help="the public data; default: $OPEN_DATA")
    sub[run].add_argument(
        "--out", type=user_path, default="results", metavar="DIR", help="default: results"
    )
    sub[run].add_argument(
        "--per-person",
        action="store_true",
        help="put per-person tables and participants' names on the site",
    )
    sub[check].add_argument("path", type=user_path, help="a folder of tables, or an xlsx workbook")
    for action in (run, check):
        sub[action].add_argument(
            "-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
            help="set a parameter; may be repeated",
        )  # fmt: skip
    for action in (simulate, open_data, experiment):
        sub[action].add_argument("folder", type=user_path, metavar="DIR")
    for action in (simulate, experiment):
        sub[action].add_argument("--participants", type=int, default=720, help="default: 720")
        sub[action].add_argument("--seed", type=int, default=1, help="default: 1")
    sub[simulate].add_argument(
        "--scenario",
        choices=["tuned", "ideal"],
        default="tuned",
        help="agents tuned to the paper's printed effects (the default), or ideal learners",
    )
    _experiment_options(sub[experiment])
    sub[collect].add_argument("records", type=user_path, help="a folder or a zip of records")
    sub[collect].add_argument("study", type=user_path, help="a new folder for the study")
    sub[collect].add_argument("--ids", metavar="FILE", help="Prolific's export, or a list of ids")
    sub[collect].add_argument("--datapipe", metavar="ID", help="the experiment ID, with --ids")
    sub[collect].add_argument(
        "--paid", nargs="+", action="extend", default=[], metavar="FILE",
        help="lists of people who have been paid; those beside the study are found anyway",
    )  # fmt: skip
    return top


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        args.action(args)
    except (InputError, RunFailed, OSError) as error:
        print(f"funclearn: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("funclearn: interrupted. No saved result is lost.", file=sys.stderr)
        return 130
    return 0
