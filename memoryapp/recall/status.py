"""Whether recall goes by meaning and keywords, or by keywords alone."""

from typing import Literal

Mode = Literal["hybrid", "keyword"]


def recall_mode() -> Mode:
    return "keyword"
