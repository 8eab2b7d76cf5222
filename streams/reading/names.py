"""What the field calls its columns."""

import re
from itertools import chain

_SOURCES = "source src from sender origin u caller payer citing user"
_TARGETS = "target dst dest destination to receiver recipient tgt trg v callee payee cited item"
# Surest first. `i` is a source beside `j`, and a target beside `u`.
_PAIRS = (
    "source-target src-dst from-to sender-receiver sender-recipient u-v u-i i-j head-tail user-item "
    "hometeam-awayteam home-away node1-node2 id1-id2 user1-user2 nodea-nodeb subject-object "
    "sourcesubreddit-targetsubreddit user-genre user-subreddit user-token user-product user-movie user-page "
    "user-business"
)
# Several of one rank are ambiguous. A lower rank is usually derived from a higher one.
_TIMES = (
    "timestamp timestamps ts datetime unixtime unixts unixtimestamp",
    "time t date",
    "createdat created createdutc sentat sent eventtime eventdate timestep step snapshot when epoch",
)
_PERHAPS_TIME = re.compile(r"year|month|week|day|hour|.+(time|timestamp|date)")
_TIME_UNITS = r"(s|sec|secs|seconds|ms|millis|us|ns|utc|unix|iso)$"
_CATEGORIES = "category categories relationtype relation edgetype eventtype type tournament kind"
_NOT_FEATURES = "id idx index unnamed0 label statelabel"
_ID_OR_LABEL = re.compile(
    r"(?i:(.*[\W_])?(u?u?id|idx|index|no|nr|label|(is_?(flagged)?)?fraud|laundering)|class|y|row|rownum)"
    r"|.*[a-z](Id|ID|Label)|(?i:(start|end|stop|until)|.*_at|(time|date|ts|t)[\W_].*|.*[\W_]ts)"
)
_WEIGHTS = "weight weights w amount amt rating count value score stars volume quantity qty"
_DATE_PARTS = {
    "yr": "year",
    "yyyy": "year",
    "mon": "month",
    "dayofmonth": "day",
    "hr": "hour",
    "min": "minute",
}
_NODE_IDS = "id node vertex user"
_CLASSES = "class label group department category topic"
_SIDE_FILES = f"id node name value {_CLASSES}"


def key(name: str) -> str:
    """A name without its case, punctuation, a unit in brackets, or an ending such as `_id`."""
    word = re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower())
    return re.sub(r"(?<=[a-z\d])(node)?(id|idx|name|address|addr|account)$|(?<=[a-z]{2})node$", "", word)


def find(header: list[str], words: str) -> list[int]:
    """The positions of these names, in the order of the words."""
    keys = [key(name) for name in header]
    return [at for word in words.split() for at, found in enumerate(keys) if found == word]


def ends(header: list[str]) -> tuple[int, int] | None:
    keys = [key(name) for name in header]
    for source, target in (pair.split("-") for pair in _PAIRS.split()):
        if source in keys and target in keys:
            return _one(header, source), _one(header, target)
    sources, targets = find(header, _SOURCES), find(header, _TARGETS)
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None


def _one(header: list[str], word: str) -> int:
    """Of `source_name` and `source_id`, the id: two nodes can share a name."""
    return min(find(header, word), key=lambda at: header[at].lower().endswith("name"))


def times(header: list[str]) -> list[int]:
    """The likeliest time columns: one, unless the header leaves it open."""
    return sure_times(header) or [at for at, name in enumerate(header) if _PERHAPS_TIME.fullmatch(key(name))]


def sure_times(header: list[str]) -> list[int]:
    bare = [re.sub(r"(?i)(?<=..)[\W_]" + _TIME_UNITS, "", name) for name in header]
    return next((found for rank in _TIMES if (found := find(bare, rank))), [])


def time_unit(name: str) -> str | None:
    """The unit in a name such as `time_ms` or `Time (ms)`."""
    match = re.search(r"[\W_](ms|us|ns)\W?$", name.lower())
    return match[1] if match else None


def category(header: list[str]) -> int | None:
    return next(iter(find(header, _CATEGORIES)), None)


def not_features(header: list[str]) -> list[int]:
    return find(header, _NOT_FEATURES) + times(header)


def is_no_measure(name: str) -> bool:
    """An id, a label, which may give the future away, or another time."""
    return bool(_ID_OR_LABEL.fullmatch(name) or times([name]))


def weights(header: list[str]) -> list[int]:
    return find(header, _WEIGHTS) or [at for at, name in enumerate(header) if "amount" in name.lower()]


def node_id(header: list[str]) -> int:
    """The column of a side file that names the node: one that is called so, or else the first."""
    endings = (at for at, name in enumerate(header) if re.search(r"(?i)[\W_]id$", name))
    return next(chain(find(header, _NODE_IDS), endings), 0)


def classes(header: list[str]) -> list[int]:
    return find(header, _CLASSES)


def of_side_file(row: list[str]) -> bool:
    return bool(find(row, _SIDE_FILES) or any(len(row[at]) > 1 for at in times(row)))


def date_part(name: str) -> str:
    """`year`, `month`, `day`, `hour`, `minute` or `second`, if the name is one of theirs."""
    return _DATE_PARTS.get(key(name), key(name))
