"""Whether a text stands by each fact that it names. `cues.py` has the English that this reads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from worldhost_grading import cues

_SENTENCE = re.compile(r"([^.!?¶]*)([.!?¶ ]*)")
_WINDOW = 10
_LONGEST_REMARK = 14


class Stance(Enum):
    """How a text treats a fact. Each value is worded to follow "which" in a report."""

    STATED = "states {}"
    DENIED = "denies {}"
    NEGATED = "has {} only after a negative"
    RETRACTED = "takes back {}"
    DOUBTED = "doubts {}"
    QUESTIONED = "only asks about {}"
    SUPPOSED = "only supposes {}"
    CONDITIONAL = "does not state {} outright"
    BOUNDED = "gives {} only as a bound"
    ROUGH = "gives {} only roughly"
    SCALED = "scales {}"
    PERCENT = "gives {} only as a percentage"
    EXCEPTED = "names {} only as an exception"


# For each kind of fact, the cues before it and after it.
_ANY_NEARBY = [
    (Stance.DENIED, cues.DENIED_BEFORE, cues.DENIED_AFTER),
    (Stance.DOUBTED, None, cues.DOUBTED_AFTER),
]
_NEARBY = {
    "WORDS": _ANY_NEARBY,
    "ID": [*_ANY_NEARBY, (Stance.BOUNDED, cues.ID_BOUNDED_BEFORE, cues.BOUNDED_AFTER)],
    "NUMBER": [
        *_ANY_NEARBY,
        (Stance.BOUNDED, cues.BOUNDED_BEFORE, cues.BOUNDED_AFTER),
        (Stance.DOUBTED, cues.CHOICE_BEFORE, cues.CHOICE_AFTER),
        (Stance.SCALED, cues.SCALED_BEFORE, cues.SCALED_AFTER),
        (Stance.ROUGH, cues.ROUGH_BEFORE, cues.ROUGH_AFTER),
        (Stance.PERCENT, None, cues.PERCENT_AFTER),
    ],
}


class _Clause(NamedTuple):
    opener: str
    text: str


def stances(sketch: str) -> list[Stance]:
    """The stance towards each fact in `sketch`, in order. `cues.py` says what a sketch is."""
    sketch = " ".join(cues.IDIOMS.sub("idiom", sketch).split())
    reader = _Reader()
    for text, end in _SENTENCE.findall(sketch):
        if text.strip():
            reader.read_sentence(text.strip(), end)
    found = zip(_by_nearby_words(sketch.split()), reader.finish(), strict=True)
    return [_firmer(near, far) for near, far in found]


def _firmer(near: Stance, far: Stance) -> Stance:
    """Of two stances, the one that no caller tolerates."""
    is_mild = near in (Stance.STATED, Stance.ROUGH, Stance.PERCENT)
    return far if is_mild and far is not Stance.STATED else near


def _by_nearby_words(words: list[str]) -> Iterator[Stance]:
    for place, word in enumerate(words):
        if word not in cues.FACTS:
            continue
        before = " ".join(words[max(place - _WINDOW, 0) : place])
        after = " ".join(words[place + 1 : place + 1 + _WINDOW])
        for stance, leading, trailing in _NEARBY[word]:
            if (leading and leading.search(before)) or trailing.match(after):
                yield stance
                break
        else:
            yield Stance.STATED


def _clauses(sentence: str) -> list[_Clause]:
    clauses, opener, start = [], "", 0
    for end in cues.CLAUSE_END.finditer(sentence):
        clauses.append(_Clause(opener, sentence[start : end.start()].strip()))
        opener, start = end[0], end.end()
    clauses.append(_Clause(opener, sentence[start:].strip()))
    return [clause for clause in clauses if clause.text]


def _remark(clause: str) -> Stance | None:
    """The stance of a clause that only comments on what was said, such as "but I am not sure"."""
    if clause.count(" ") >= _LONGEST_REMARK or any(fact in clause for fact in cues.FACTS):
        return None
    for stance, cue in (
        (Stance.DOUBTED, cues.DOUBTING_REMARK),
        (Stance.RETRACTED, cues.RETRACTING_REMARK),
        (Stance.DENIED, cues.DENYING_REMARK),
    ):
        rest, count = cue.subn("", clause)
        if count and cues.REMARK_WORDS.issuperset(rest.split()) and not clause.startswith("if "):
            is_aside = stance is Stance.DENIED and (
                cues.ABOUT_THE_SPEAKER.search(rest) or clause.endswith(("not N", "no N"))
            )
            return None if is_aside else stance
    return None


class _Reader:
    """Follows the cues that reach further than a few words, one sentence at a time."""

    def __init__(self) -> None:
        self._found: list[Stance] = []
        # Each remark, with the facts that it is about. They are applied at the end.
        self._remarks: list[tuple[range, Stance]] = []
        self._taken_back: set[int] = set()
        self._sentence_start = self._previous_start = 0
        # What a heading or an unfinished line passes on to the next line, or to a whole list.
        self._carried: Stance | None = None
        self._is_in_list = False
        # Whether the next clause is the value of a label, as in "Deleted: no".
        self._is_labelled = False

    def read_sentence(self, text: str, end: str) -> None:
        self._previous_start, self._sentence_start = self._sentence_start, len(self._found)
        is_bullet = text.startswith("•")
        if self._is_in_list and not is_bullet:
            self._carried = None
        inherited, self._is_in_list = self._carried, True
        clauses = _clauses(text.removeprefix("•"))
        asked_from = self._question_start(clauses) if "?" in end else len(clauses)
        otherwise = Stance.CONDITIONAL if cues.CONDITION.search(text) else Stance.STATED
        if cues.EXCEPTING.search(text) and not cues.ALL_FINISHED.search(text):
            otherwise = Stance.EXCEPTED
        if is_doubted := bool(cues.DOUBTING_ANYWHERE.search(text)):
            inherited = Stance.DOUBTED
            self._remarks.append((range(len(self._found)), Stance.DOUBTED))
        is_echo = not cues.HAS_A_VERB.search(text) and not text.endswith(cues.FACTS)
        reach: Stance | None = None
        for_next = Stance.DOUBTED if is_doubted else None
        for place, clause in enumerate(clauses):
            if clause.opener in cues.TURNS:
                reach = None
            if place >= asked_from:
                # "Ten cameras?" may only repeat the question before answering it.
                otherwise = Stance.CONDITIONAL if is_echo else Stance.QUESTIONED
            if self._read_remark(clause, clauses[place - 1] if place else None) is Stance.DOUBTED:
                inherited = for_next = Stance.DOUBTED
            reach = self._read_clause(clause.text, reach, inherited, otherwise)
        self._read_retraction(text)
        is_unfinished = text.endswith(":") or end.split() == ["¶"] or end.count(".") > 1
        self._is_labelled = text.endswith(":") and _is_label(clauses[-1] if clauses else None)
        if for_next or (reach and is_unfinished and not is_bullet and not self._has_facts()):
            self._carried, self._is_in_list = for_next or reach, False

    def _read_retraction(self, text: str) -> None:
        """Take back the facts before a phrase such as "but the log says otherwise"."""
        if cue := cues.RETRACTING_ANYWHERE.search(text):
            before = sum(word in cues.FACTS for word in text[: cue.start()].split())
            start = self._sentence_start if before else self._previous_start
            self._taken_back.update(range(start, self._sentence_start + before))

    def _has_facts(self) -> bool:
        return len(self._found) > self._sentence_start

    def _question_start(self, clauses: list[_Clause]) -> int:
        """In "It is 7, is there anything else?", only the last clause asks."""
        starts = (at for at, clause in enumerate(clauses) if cues.QUESTION_START.match(clause.text))
        return next(starts, 0)

    def _read_remark(self, clause: _Clause, previous: _Clause | None) -> Stance | None:
        is_labelled = self._is_labelled
        if previous is not None:
            is_labelled = clause.opener == ":" and _is_label(previous)
        stance = None if is_labelled else _remark(clause.text)
        if stance is not None:
            # A bare "no" is about the last thing said. "That was a guess" is about all of it.
            start = self._sentence_start if self._has_facts() else self._previous_start
            facts = range(start if stance is Stance.DENIED else 0, len(self._found))
            self._remarks.append((facts, stance))
        return stance

    def _read_clause(
        self, text: str, reach: Stance | None, inherited: Stance | None, otherwise: Stance
    ) -> Stance | None:
        """Note the stance towards each fact. Returns what reaches on into the next clause."""
        subject = cues.DESCRIBES_THE_SUBJECT.match(text) or cues.DECLINED_DEED.match(text)
        doubt, imagining = cues.DOUBT.search(text), cues.IMAGINING.search(text)
        starts = [
            (cue.start(), stance)
            for cue, stance in (
                (doubt, Stance.DOUBTED),
                (imagining, Stance.SUPPOSED),
                (cues.NEGATION.search(text, subject.end() if subject else 0), Stance.NEGATED),
                (cues.SUPPOSING.search(text), Stance.SUPPOSED),
            )
            if cue
        ]
        for fact in re.finditer("|".join(cues.FACTS), text):
            own = next((stance for start, stance in starts if start < fact.start()), None)
            self._found.append(own or reach or inherited or otherwise)
        if doubt or imagining:
            return Stance.DOUBTED if doubt else Stance.SUPPOSED
        return Stance.NEGATED if cues.STOPS_SHORT.search(text) else reach

    def finish(self) -> list[Stance]:
        # From the last remark backwards, so that no fact is visited twice.
        found = self._found
        for place in self._taken_back:
            found[place] = Stance.RETRACTED
        done_from = dict.fromkeys(Stance, len(found))
        for facts, stance in reversed(self._remarks):
            for place in range(facts.start, min(facts.stop, done_from[stance])):
                if found[place] is not Stance.DOUBTED:
                    found[place] = stance
            done_from[stance] = min(done_from[stance], facts.start)
        return found


def _is_label(clause: _Clause | None) -> bool:
    """Whether a clause before a colon names some other matter than the answer."""
    if clause is None or clause.text.endswith(cues.FACTS):
        return False
    return not cues.REMARK_WORDS.issuperset(clause.text.split())
