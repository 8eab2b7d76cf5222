"""What the field calls its columns."""

import re
from functools import lru_cache
from itertools import chain
from unicodedata import normalize

# Surest first. `i` is a source beside `j`, and a target beside `u`.
_PAIRS = (
    "source-target src-dst from-to sender-receiver sender-recipient u-v u-i i-j head-tail user-item "
    "hometeam-awayteam home-away node1-node2 id1-id2 user1-user2 nodea-nodeb subject-object sa-da"
)
_SOURCES = (
    "source src from sender origin orig caller payer citing start pickup pu departure home winner debtor"
)
_TARGETS = (
    "target dst dest destination to receiver recipient recipients tgt trg resp callee payee cited end stop "
    "dropoff do arrival return away loser creditor beneficiary"
)
_USERS = "user customer visitor reviewer member buyer student"
_ITEMS = (
    "item movie film product book isbn asin song track artist game "
    "business merchant venue page genre subreddit token"
)
# What two names such as start_station and end_station have in common, if they name nodes. Surest first.
_KINDS = "(account|acct|iban|user|node|wallet|customer)"
_PLACES = "(station|location|zone|airport|team|player|actor|subreddit|communityarea|host|email)"
_STEMS = (
    rf"(ipv[46]|id)?(ip|addr|address|ipaddress)|idh|{_KINDS}(id|no|number|name)?",
    rf"{_PLACES}(id|no|number|code)|id",
    rf"{_PLACES}(name)?|name",
)
# Several of one rank are ambiguous. A lower rank is usually derived from a higher one.
_TIMES = (
    "timestamp timestamps ts datetime unixtime unixts unixtimestamp",
    "time t date",
    "createdat created createdutc sentat sent eventtime eventdate timestep step snapshot when epoch",
)
_PERHAPS_TIME = re.compile(r"year|month|week|day|hour|.+(time|timestamp|date)")
_TIME_UNITS = r"(s|sec|secs|seconds|ms|millis|us|ns|utc|unix|iso)$"
_BEGINS = re.compile(r"(?i)start|begin|pickup|depart|checkout|first(?!_?name)|^stime")
_DATE_PARTS = {"yr": "year", "mon": "month", "dayofmonth": "day", "hr": "hour", "min": "minute"}
_CATEGORIES = "category categories relationtype relation edgetype eventtype type tournament kind"
_WEIGHTS = "weight weights w amount amt rating count value score stars volume quantity qty"
_MEASURES = re.compile(
    r"(?i)port\b(?<!airport)|bytes|pkts|packets|balance|score|duration|amount|count\b|^id\W.*_p$"
)
_ID_OR_LABEL = re.compile(
    r"(?i:(.*[\W_])?(u?u?id|idx|index|no|nr|number|label|(is_?(flagged)?)?fraud|laundering)|class|y|row)"
    r"|.*[a-z](Id|ID|Label)|[a-z]{3,}(?<!pa)(?<!val)id"
    r"|(?i:start|end|stop|until|.*_at|(time|date|ts|t)[\W_].*|.*[\W_]ts|unnamed.*)"
)
_CLASSES = "class label group department category topic"


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, punctuation, a unit in brackets, or an ending such as `_id`."""
    word = re.sub(r"\(.*\)|\[.*\]|[\W_]", "", normalize("NFKC", name).lower())
    return re.sub(r"(?<=[a-z\d])(node)?(id|idx|name|address|addr|account)$|(?<=[a-z]{2})node$", "", word)


def find(header: list[str], words: str) -> list[int]:
    """The positions of these names, in their order. An id comes before a name, which two nodes can share."""
    keys = sorted(enumerate(map(key, header)), key=lambda item: header[item[0]].lower().endswith("name"))
    return [at for word in words.split() for at, found in keys if found == word]


def ends(header: list[str]) -> tuple[int, int] | None:
    """A usual pair of names, or two that differ only in their side, or a user and an item."""
    unnamed = ["" if name.lower().endswith("name") else name for name in header]
    return _usual_pair(unnamed) or _mirrored(header) or _usual_pair(header) or _user_and_item(header)


def _usual_pair(header: list[str]) -> tuple[int, int] | None:
    keys = list(map(key, header))
    pairs = (pair.split("-") for pair in _PAIRS.split())
    return next(((keys.index(a), keys.index(b)) for a, b in pairs if a in keys and b in keys), None)


def _mirrored(header: list[str]) -> tuple[int, int] | None:
    words = [re.sub(r"\.1$|[\W_]", "", name.lower()) for name in header]
    sources, targets = (_stems(words, marks) for marks in (_SOURCES + " 1", _TARGETS + " 2"))
    # One name twice, as in `From Bank, Account, To Bank, Account`, is a pair too.
    sources += [(at, word) for at, word in enumerate(words) if word and words.count(word) == 2]
    targets += [(at, word) for at, word in enumerate(words) if word and words.index(word) < at]
    for stem in (*_STEMS, ""):
        found = [
            (a, b)
            for a, own in sources
            if re.fullmatch(stem, own)
            for b, other in targets
            if own == other and a != b
        ]
        if len(set(found)) == 1 and (stem or not {words[at] for at in found[0]} & {"start", "end", "1"}):
            return found[0]
    return None


def _user_and_item(header: list[str]) -> tuple[int, int] | None:
    users, items = find(header, _USERS), find(header, _ITEMS)
    return (users[0], items[0]) if len({key(header[at]) for at in items}) == 1 and users else None


def _stems(words: list[str], marks: str) -> list[tuple[int, str]]:
    """What is left of each name without a mark of its side."""
    return [(at, word.replace(m, "", 1)) for m in marks.split() for at, word in enumerate(words) if m in word]


def are_reversed(first: str, second: str) -> bool:
    """Whether two ends' names, such as `To city` and `From city`, put the target first."""
    sides = []
    for name, marks in ((first, _TARGETS), (second, _SOURCES)):
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
        sides.append((set(words) & set(marks.split()), {stem for _, stem in _stems(["".join(words)], marks)}))
    (target, target_stems), (source, source_stems) = sides
    return bool((target and source) or target_stems & source_stems)


def two_kinds(source: str, target: str) -> bool:
    return key(source) in _USERS.split() and key(target) in _ITEMS.split()


def times(header: list[str]) -> list[int]:
    """The likeliest time columns: one, unless the header leaves it open."""
    return sure_times(header) or [at for at, name in enumerate(header) if _PERHAPS_TIME.fullmatch(key(name))]


def sure_times(header: list[str]) -> list[int]:
    bare = [re.sub(r"(?i)(?<=..)[\W_]" + _TIME_UNITS, "", name) for name in header]
    return next((found for rank in _TIMES if (found := find(bare, rank))), [])


def beginnings(header: list[str], times: list[int]) -> list[int]:
    """A trip or a flow happens when it starts."""
    return [at for at in times if _BEGINS.search(header[at])] or times


def date_part(name: str) -> str:
    return _DATE_PARTS.get(key(name), key(name))


def time_unit(name: str) -> str | None:
    """The unit in a name such as `time_ms` or `Time (ms)`."""
    match = re.search(r"[\W_](ms|us|ns)\W?$", name.lower())
    return match[1] if match else None


def category(header: list[str]) -> int | None:
    return next(iter(find(header, _CATEGORIES)), None)


def weights(header: list[str]) -> list[int]:
    return find(header, _WEIGHTS) or [at for at, name in enumerate(header) if "amount" in name.lower()]


def is_measure(name: str) -> bool:
    return bool(_MEASURES.search(name) or weights([name]))


def is_no_feature(name: str) -> bool:
    """An id, a label, which may give the future away, or another time."""
    return bool(_ID_OR_LABEL.fullmatch(name) or times([name]))


def node_id(header: list[str]) -> int:
    """The column of a side file that names the node: one that is called so, or else the first."""
    endings = (at for at, name in enumerate(header) if re.search(r"(?i)[\W_]id$", name))
    return next(chain(find(header, "id node vertex user"), endings), 0)


def classes(header: list[str]) -> list[int]:
    return find(header, _CLASSES)


def of_side_file(row: list[str]) -> bool:
    return bool(find(row, f"id node name value {_CLASSES}") or any(len(row[at]) > 1 for at in times(row)))
