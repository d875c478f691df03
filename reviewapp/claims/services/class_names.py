"""What a class's name says: when two names are the same, and whether one is of a part or of damage."""

import re
import unicodedata

from reviewapp.claims.models import Layer

_DAMAGE = re.compile(
    r"\b(damage[sd]?|scratch(es|ed)?|scrape[sd]?|scuff(s|ed)?|dent(s|ed)?|dings?|crack(s|ed)?|broken|breakage"
    r"|shatter(ed)?|smash(ed)?|crush(ed)?|crumpled|bent|deformed|deformations?|missing|lost|rust(y|ed)?"
    r"|corrosion|corroded|chip(s|ped)?|flaking|peeling|tears?|torn|t[iy]re flat|flat t[iy]re)\b"
)
_DENIAL = re.compile(r"\b(no|not|non|un|without|free)\b")
# Words that only say which part is meant. They are also written as one with it: "headlamp", "sideskirt".
_QUALIFIERS = (
    "front|rear|back|left|right|side|upper|lower|top|bottom|inner|outer|centre|center|middle|driver|passenger"
    "|near|off|lh|rh|fl|fr|rl|rr|a|b|c|l|r|car|head|tail|fog|brake|view|quarter|rocker|running|fuel|door"
    "|wing|wheel|licence|license|number|radiator|sun|mud|and|or"
)
_PARTS = (
    "bumper|hood|bonnet|trunk|boot|dickey|gate|liftgate|lid|roof|door|fender|wing|sill|skirt|panel|pillar|arch"
    "|board|windshield|windscreen|window|glass|light|lamp|indicator|grille?|mirror|wheel|t[iy]re|rim|hubcap"
    "|plate|handle|spoiler|wiper|exhaust|antenna|emblem|cap|flap|guard"
)
_PART = re.compile(rf"({_QUALIFIERS}){{0,3}}({_PARTS})s?")
_QUALIFIER = re.compile(rf"({_QUALIFIERS}){{1,3}}")


def plain(name: str) -> str:
    """Front_Door and "front door" are one class."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def is_background(name: str) -> bool:
    return plain(name) == "background"


def guess_layer(name: str, supercategory: str = "") -> str | None:
    """The layer that the supercategory or plain English words give. None means that a person must say."""
    if plain(supercategory) in Layer.values:
        return plain(supercategory)
    words = re.findall(r"[^\W_]+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    if _DAMAGE.search(" ".join(words)):
        return None if _DENIAL.search(" ".join(words)) else Layer.DAMAGE.value
    others = [word for word in words if not _PART.fullmatch(word)]
    if is_background(name) or (others != words and all(map(_QUALIFIER.fullmatch, others))):
        return Layer.PARTS.value
    return None
