"""The record that a task page saves: reading it, checking it, and its rows in a study."""

import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from funclearn.datasets.doozandeh import SCALE
from funclearn.errors import InputError, Unsupported
from funclearn.study import design
from funclearn.study.design import FEATURES
from funclearn.study.schema import LEFT, RIGHT, SCHEMAS, Tables
from funclearn.tasks.conditions import FUNCTION_NAME, TESTS, Condition, assign, card_key
from funclearn.tasks.confidence_design import PREDICT_ABOVE, RATING_RANGE, confidence_trials

FORMAT = "funclearn-record"
VERSION = 3
TASKS = ["monsters", "confidence"]
MAX_BYTES = 1_000_000  # a record has under 10,000
CURRENCY = "[A-Z]{3}"
ANY_COUNT = (0, 2**53)
_SINCE_VERSION_2 = {"design", "id_hash", "check_attempts", "counter", "outcomes"}
_PAIRS_BEFORE_VERSION_3: list[tuple[design.Card, design.Card]] = [
    ((2, 3, 3), (5, 3, 3)),
    ((3, 1, 4), (3, 4, 4)),
    ((4, 2, 5), (4, 2, 2)),
    ((5, 1, 2), (1, 5, 2)),
    ((4, 1, 1), (1, 1, 4)),
    ((2, 5, 1), (2, 1, 5)),
    ((1, 2, 4), (5, 2, 2)),
    ((1, 1, 5), (1, 4, 2)),
]

type Record = dict[str, Any]
type Rows = Iterator[tuple[str, dict[str, Any]]]  # each with the name of its table


class Entry(NamedTuple):
    """What became of one file."""

    file: str
    used: bool
    task: str = ""
    participant: str = ""
    note: str = ""


class _Flaw(Exception):
    """What a record should have had."""


def checksum(record: Record) -> str:
    """CRC-32 of everything else, as compact JSON with sorted keys. It shows edits, not fraud."""
    content = {key: value for key, value in record.items() if key != "checksum"}
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return f"{zlib.crc32(text.encode()):08x}"


def read_record(file: str | Path) -> Record:
    """Read the record that either task saved.

    Parameters
    ----------
    file : str or Path

    Returns
    -------
    dict
        The record's fields, as the page wrote them.

    Raises
    ------
    InputError
        Unless the record is complete and unaltered.
    """
    if isinstance(record := record_in(Path(file)), str):
        raise InputError(f"{Path(file)}: {record}")
    return record


def record_in(file: Path) -> Record | str:
    """The record in a file, or the reason why there is none."""
    if not file.is_file():
        return "there is no such file"
    try:
        with file.open("rb") as stream:
            return parse_record(stream.read(MAX_BYTES + 1))
    except OSError as error:
        return f"unreadable: {error.strerror}"


def parse_record(content: bytes) -> Record | str:
    if len(content) > MAX_BYTES:
        return "not a record: far too large"
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        return "damaged or not a record: cut off, or not JSON"
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        return "not a record of these tasks"
    if type(version := record.get("version")) is int and version > VERSION:
        return f"format version {version} is newer than this funclearn's {VERSION}; upgrade it"
    if record.get("checksum") != checksum(record):
        return "damaged: changed since it was saved (its checksum differs)"
    try:
        _check_heading(record)
        _CHECKS[record["task"]](record)
    except _Flaw as flaw:
        return f"damaged: expected {flaw}"
    except (LookupError, TypeError):
        return "damaged: a field is missing or of the wrong kind"
    return record


def true_outcomes(record: Record) -> dict[str, int]:
    """The fruits of each card in a monster game, by `card_key`."""
    return record.get("outcomes") or _paper_outcomes(record["function_type"])


@cache
def _paper_outcomes(name: str) -> dict[str, int]:
    """Of every possible card, since the versions' pairs differ."""
    low, high = design.FEATURE_RANGE
    cards = product(range(low, high + 1), repeat=len(design.FEATURES))
    return {card_key(card): int(design.FUNCTIONS[name](card)) for card in cards}


def _tests_due(record: Record) -> tuple[dict[str, int], list[tuple[design.Card, design.Card]]]:
    """The number of estimates of each kind, and the pairs, that this record's pages asked for."""
    horizon = record["horizon"]
    if record["version"] >= 3:
        order = tuple(map(design.FEATURE_NAMES.index, record["features"]))
        return design.trial_counts(horizon), design.PAIRS_BY_ORDER[order]
    unseen = len(design.LEARNING_CARDS) - horizon
    counts = {"recall": 5 * (horizon >= 5), "interpolation": min(5, unseen), "extrapolation": 8}
    return counts, _PAIRS_BEFORE_VERSION_3


def _expect(holds: object, what: str) -> None:
    if not holds:
        raise _Flaw(what)


def _whole(rows: list[Record], field: str, limits: tuple[int, int]) -> None:
    low, high = limits
    within = all(type(row[field]) is int and low <= row[field] <= high for row in rows)
    _expect(within, f"`{field}` to be a whole number from {low} to {high}")


def _cards(rows: list[Record], field: str = "card") -> list[design.Card]:
    _expect(all(type(x) is int for row in rows for x in row[field]), "cards of whole numbers")
    return [tuple(row[field]) for row in rows]


def _check_heading(record: Record) -> None:
    _whole([record], "version", (1, VERSION))
    _whole([record], "seed", ANY_COUNT)
    _whole([record], "restarts", ANY_COUNT)
    _expect(record["task"] in _CHECKS, f"the task {' or '.join(_CHECKS)}")
    _expect(re.fullmatch("[0-9a-f]{12}", record["id"]), "an id of 12 hexadecimal digits")
    for field in ["started", "finished"] if record["version"] >= 3 else ["started"]:
        _expect(re.fullmatch("[0-9-]{10}T[0-9:]{8}Z", record[field]), f"`{field}` in UTC")
    if record["version"] < 3:
        _expect(not record.keys() & {"finished", "currency"}, "no fields of version 3")
    participant = record["participant"]
    _expect(participant is None or re.fullmatch("[0-9]{1,9}", participant), "a link's number")
    if record["version"] == 1:
        _expect(not record.keys() & _SINCE_VERSION_2, "only the fields of version 1")
        return
    _whole([record], "check_attempts", (1, ANY_COUNT[1]))
    for field, digits in [("design", 8), ("consent", 8), ("id_hash", 32)]:
        sound = record[field] is None or re.fullmatch("[0-9a-f]" * digits, record[field])
        _expect(sound, f"`{field}` to be null or {digits} hexadecimal digits")


def _check_function(record: Record, cards: list[design.Card]) -> None:
    name, own = record["function_type"], record.get("outcomes")
    if name in design.FUNCTIONS:
        _expect(own is None, f"the paper's {name} function")
        return
    _expect(re.fullmatch(FUNCTION_NAME, name) and own, "one of the conditions")
    values = [{"outcomes": record["outcomes"][card_key(card)]} for card in cards]
    _whole(values, "outcomes", design.OUTCOME_RANGE)


def _check_monsters(record: Record) -> None:
    learning, estimates, pairs = record["learning"], record["estimates"], record["pairs"]
    learning_type, horizon = record["learning_type"], record["horizon"]
    _whole([record], "horizon", (0, len(design.LEARNING_CARDS)))
    _expect(sorted(record["features"]) == sorted(design.FEATURE_NAMES), "the three features")
    counts, pairs_due = _tests_due(record)
    cards = [*design.LEARNING_CARDS, *design.EXTRAPOLATION_CARDS, *chain(*pairs_due)]
    _check_function(record, cards)
    if record["version"] >= 3:
        _expect(learning_type in design.learning_types(horizon), "one of the conditions")
        _expect(re.fullmatch(CURRENCY, record["currency"]), "a currency's code")
    if record.get("counter") is not None:
        _whole([record], "counter", ANY_COUNT)
        _whole([record], "counter_size", ANY_COUNT)
    known = learning_type in design.LEARNING_TYPES
    _expect(known and (learning_type == "none") == (horizon == 0), "one of the conditions")
    _expect(record["first_test"] in TESTS, f"{' or '.join(TESTS)} as the first test")
    _whole(learning + estimates + pairs, "ms", ANY_COUNT)

    seen = set(_cards(learning)) & set(design.LEARNING_CARDS)
    _expect(len(seen) == len(learning) == horizon, f"{horizon} different learning cards")
    _whole(learning, "position", (1, len(design.LEARNING_CARDS)))
    truth = true_outcomes(record)
    _whole(learning, "outcome", design.OUTCOME_RANGE)
    true = all(row["outcome"] == truth[card_key(row["card"])] for row in learning)
    _expect(true, "the true outcomes")

    allowed = {
        "recall": seen,
        "interpolation": set(design.LEARNING_CARDS) - seen,
        "extrapolation": set(design.EXTRAPOLATION_CARDS),
    }
    asked = dict(zip(_cards(estimates), (row["trial_type"] for row in estimates), strict=True))
    due = Counter(counts)
    complete = Counter(asked.values()) == due and len(estimates) == due.total()
    _expect(complete, f"{due.total()} estimates of different cards")
    _expect(all(card in allowed[kind] for card, kind in asked.items()), "each test's own cards")
    _whole(estimates, "estimate", design.OUTCOME_RANGE)

    shown = zip(_cards(pairs, "left"), _cards(pairs, "right"), strict=True)
    _expect(sorted(map(sorted, shown)) == sorted(map(sorted, pairs_due)), "each pair once")
    _expect(all(row["choice"] in ("left", "right") for row in pairs), "choices of left or right")


def _check_confidence(record: Record) -> None:
    ratings, predictions = record["ratings"], record["predictions"]
    asked = {trial["trial"]: trial["asked"] for trial in confidence_trials()}
    _whole(ratings + predictions, "ms", ANY_COUNT)
    _whole(ratings + predictions, "trial", (min(asked), max(asked)))
    _expect([row["trial"] for row in ratings] == list(asked), f"{len(asked)} ratings")
    _whole(ratings, "confidence", RATING_RANGE)
    confident = [row["trial"] for row in ratings if row["confidence"] > PREDICT_ABOVE]
    due = [(trial, cue) for trial in confident for cue in asked[trial]]
    given = [(row["trial"], row["cue"]) for row in predictions]
    _expect(given == due, f"predictions after each rating above {PREDICT_ABOVE}, and no others")
    _whole(predictions, "prediction", SCALE)


_CHECKS = {"monsters": _check_monsters, "confidence": _check_confidence}


def tabulate(records: Iterable[tuple[str, Record]]) -> Tables:
    """The tables that these (participant, record) pairs fill."""
    rows = defaultdict(list)
    for participant, record in records:
        rows_of = _monster_rows if record["task"] == "monsters" else _confidence_rows
        for table, row in rows_of(record):
            rows[table].append({"participant": participant, **row})
    tables = {name: pd.DataFrame(table) for name, table in rows.items()}
    if "participants" in tables:  # a study needs this table even if nobody saw a card
        tables.setdefault("learning", SCHEMAS["learning"].empty())
    return tables


def assigned_by(record: Record) -> str:
    """What gave a monster game its condition."""
    if record["participant"]:
        return "link"
    return "chance" if record.get("counter") is None else "counter"


def _circumstances(record: Record) -> dict[str, Any]:
    attempts = _pick(record, "check_attempts") if record["version"] > 1 else {}
    return {"record_version": record["version"]} | attempts


def _pick(source: Record, *fields: str) -> dict[str, Any]:
    return {field: source[field] for field in fields}


def _spread(columns: list[str], values: list[Any]) -> dict[str, Any]:
    return dict(zip(columns, values, strict=True))


def _monster_rows(record: Record) -> Rows:
    names = _spread([f"{feature}_name" for feature in FEATURES], record["features"])
    condition = _pick(record, *Condition._fields, "first_test")
    start = _pick(record, "restarts") | {"assigned_by": assigned_by(record)}
    yield "participants", condition | names | start | _circumstances(record)
    truth = true_outcomes(record)
    for trial, row in enumerate(record["learning"], 1):
        card = _spread(FEATURES, row["card"])
        yield "learning", {"trial": trial} | card | _pick(row, "outcome", "position", "ms")
    for trial, row in enumerate(record["estimates"], 1):
        card = _pick(row, "trial_type") | _spread(FEATURES, row["card"])
        card["criterion"] = truth[card_key(row["card"])]
        yield "estimates", {"trial": trial} | card | _pick(row, "estimate", "ms")
    for trial, row in enumerate(record["pairs"], 1):
        cards = _spread(LEFT + RIGHT, row["left"] + row["right"])
        cards |= {f"{side}_criterion": truth[card_key(row[side])] for side in ("left", "right")}
        yield "pairs", {"trial": trial} | cards | _pick(row, "choice", "ms")


def _confidence_rows(record: Record) -> Rows:
    for row in record["ratings"]:
        yield "ratings", _pick(row, "trial", "confidence", "ms") | _circumstances(record)
    for row in record["predictions"]:
        yield "predictions", _pick(row, "trial", "cue", "prediction", "ms") | _circumstances(record)


def read_game(file: str | Path) -> tuple[pd.DataFrame, list[int]]:
    """One person's choices in the monster game, ready for `compare_search_models`.

    Parameters
    ----------
    file : str or Path
        The record of an active learner who chose more than one card.

    Returns
    -------
    choices : DataFrame
        participant, trial, the three features and outcome.
    outcomes : list of int
        The outcome of every learning card in that game.
    """
    record = read_record(file)
    if record["task"] != "monsters":
        raise InputError("This record is of the confidence task. Give one of the monster game.")
    if record["learning_type"] != "active" or record["horizon"] < 2:
        chosen = "only one card" if record["learning_type"] == "active" else "no cards"
        raise Unsupported(f"You chose {chosen} in this game. Play {active_link()} to choose more.")
    choices = tabulate([("you", record)])["learning"]
    truth = [true_outcomes(record)[card_key(card)] for card in design.LEARNING_CARDS]
    return choices.drop(columns=["position", "ms"]), truth


def active_link() -> str:
    """Find a game in which the player chooses most of the cards.

    Returns
    -------
    str
        Its address, relative to a checkout.
    """
    games = assign(36, seed=1).query("learning_type == 'active' and horizon > 5")
    return f"experiment/monsters.html?participant={games['participant'].iloc[0]}"
