"""The English by which a text holds back from stating a fact.

The patterns read a sketch of the text: lower-case words and marks with one space between them.
In it, a wanted fact is `NUMBER` (with or without a unit), `ID` or `WORDS`, and any other number
is `N`. No pattern looks further than a few words, so reading takes linear time.
"""

from __future__ import annotations

import re


def _any_of(*phrases: str, before: str = "", after: str = "") -> re.Pattern[str]:
    """A pattern for any of `phrases` as whole words."""
    return re.compile(rf"{before}(?<!\S)(?:{'|'.join(phrases)})(?!\S){after}")


def _ending(*phrases: str) -> re.Pattern[str]:
    return _any_of(*phrases, after="$")


def _opening(*phrases: str) -> re.Pattern[str]:
    return _any_of(*phrases, before="^")


def _words(most: int) -> str:
    return rf"(?:\S+ ){{0,{most}}}"


FACTS = ("NUMBER", "ID", "WORDS")
_FACT = "(?:NUMBER|ID|WORDS)"
_BE = "(?:is|are|was|were|be|been|am|seems?|looks?|appears?)"
_AUXILIARY = f"(?:{_BE}|do|does|did|has|have|had|can|could|will|would|shall|should|may|might|must)"
_SUBJECT = "(?:i|we|you|he|she|it|they|there|the|your|that|this|no|nothing)"
_WRONG = (
    "(?:wrong|incorrect|untrue|inaccurate|mistaken|mistake|erroneous|lie|joke|nonsense|bogus"
    "|impossible|red herring|decoy|placeholder|irrelevant|unrelated|ruled out|made up|made-up"
    "|fabricated|invented|hallucinated|retracted|withdrawn|typo|rejected|excluded|eliminated"
    "|dismissed|discarded|disqualified)"
)
_UNSURE = (
    "(?:maybe|perhaps|possibly|probably|presumably|likely|unlikely|improbable|conceivably"
    "|potentially|tentative|tentatively|allegedly|supposedly|reportedly|hopefully|arguably|unsure"
    "|uncertain|unclear|unverified|unconfirmed|doubts?|doubtful|dubious|questionable|sceptical"
    "|skeptical|guess|guessed|guessing|hunch|speculation|speculating|rumou?r|rumou?red|idk|dunno)"
)
_KNOWING = (
    "(?:think|believe|sure|certain|confident|convinced|positive|know|idea|clue|tell|say|saying"
    "|claim|confirm|verify|verified|determine|guarantee|recall|remember|clear)"
)

# These have a negative or a doubting word in them, but deny nothing.
IDIOMS = _any_of(
    "(?:no|without|beyond) (?:a |any )?(?:doubt|question)",
    "not (?:only|to worry)",
    "no (?:problem|worries)",
    "(?:none|no one|no N|nobody) other than",
    "nothing but",
    "do not (?:hesitate|worry|forget)",
    "(?:let (?:me|us) know|tell me|ask|reach out) if",
    "if (?:you (?:need|want|would|wish|like|have any|prefer)|needed|that helps|there is anything)",
)
CLAUSE_END = _any_of(
    r"[,;:()—]",
    rf"(?<!thing )(?<!one )(?<!body )(?:but|except)(?! {_FACT}$)",
    "(?<!or )(?<!think )(?<!believe )so|because|since|although|though|whereas|while|which|hence",
    rf"and(?= (?:{_SUBJECT}|{_AUXILIARY}|found|got|left|\w+ed)(?!\S))",
    rf"as(?= (?:{_FACT} (?:already|{_AUXILIARY}|wrote|\w+s|\w+ed)|it is|it was|there)(?!\S))",
)
# After one of these, a denial or a doubt no longer reaches.
TURNS = ("but", "so", "because", "since", "whereas", ";")

# Cues that reach from where they stand to the end of the clause.
NEGATION = _any_of(
    "not|never|no|neither|nor|none|nothing|nobody|nowhere|hardly|scarcely|unable|zero evidence",
    "(?:fails?|failed|refuses?|refused|declined|yet|remains?) to",
    "deny|denies|denied that|disagree|dispute|reject|ignore|disregard|forget|scratch|discard",
    "retract|withdraw|take back|far from|(?:rules?|ruled|ruling) out|eliminated?|exclude",
    "avoid|rejected that|used to be",
    f"(?:{_WRONG}|false|myth|error) (?:that|to|answers?|ones?|N|guess|candidates?|values?)",
    "(?:wrongly|mistakenly|incorrectly|falsely) (?:said|stated|reported|claimed|identified|named)",
    f"(?:another|different) {_words(2)}than",
    rf"(?:any\w*|some\w+|everyone) {_words(2)}(?:but|except|other than|besides|apart from)",
)
SUPPOSING = _any_of("if|whether|unless|in case|wish|wonder|wondering|(?:would|should) have")
# In "the issue that is not finished is ENG-9", the denial describes the issue and ends at "is".
DESCRIBES_THE_SUBJECT = re.compile(
    rf"the {_words(8)}(?:(?:that|which|who) {_words(2)}|(?!{_AUXILIARY} )\S+ )(?:not|no|never) "
    rf"(?:(?!(?:{_KNOWING}|it|that|this|answer) )\S+ ){{1,8}}?(?:is|are|was|were)(?!\S)"
)
# A clause that stops short, as in "it is not, I am afraid, ENG-9", denies what follows it too.
STOPS_SHORT = _ending(
    f"(?:not|never|neither|nor)(?: {_BE})?",
    f"(?:not|none|neither) {_words(3)}(?:these|following|below|answers?|correct|right|true|it is)",
    "ignore|disregard|(?:rules?|ruled) out|excluded|rejected|eliminated",
    f"(?:{_WRONG}|false)(?: answers?| ones?| N| guess)?",
)

# Cues that reach to the end of the sentence, or to a word of `TURNS`.
DOUBT = _any_of(
    _UNSURE,
    "(?:may|might|could) (?:well |also |not |or may not )?(?:be|have)|might",
    "suspect|thought(?! of| about)|would say|some say|(?:is|was) said to|at random|bet",
    f"claim(?:s|ed)? (?:that|it|the|{_FACT})|N % (?:sure|certain|confident)",
    "possible (?:that|it|answers?)|(?:a|one|N) (?:possibility|candidate)|chance (?:that|it)",
    f"(?:not|no|unable|hard|difficult|impossible) {_words(3)}{_KNOWING}",
    "(?:not|no) (?:true|the case|evidence|proof|way)",
)
IMAGINING = _any_of(
    "suppose|supposing|imagine|pretend|hypothetically|hypothetical|assume|let s say|let us say",
    "in theory|theoretically|for example|for instance|eg|were it|had it",
    f"if {_words(5)}(?:were|had)",
)
# A sentence with one of these holds only on a condition.
CONDITION = _any_of(
    "(?<!checked )(?<!check )(?<!see )(?<!asked )if|unless|assuming|provided that|depending"
)
QUESTION_START = _opening(
    f"(?:and |so )?(?:{_AUXILIARY}|anything|any|what|how|want|need)(?! (?:not )?{_words(1)}?"
    r"(?:it|that|this|he|she|they|i)(?: not| right| correct)?$)"
)
HAS_A_VERB = _any_of(_AUXILIARY)

# Cues in the words just before a fact.
DENIED_BEFORE = _ending(
    "(?:not|never|no longer|neither|nor|without|excluding|unlike|instead of|rather than"
    "|(?:different|differs) from|as opposed to)(?: be| been| being| the| a| an)?",
    "(?:is|be|was) other than",
)
BOUNDED_BEFORE = _ending(
    "than (?:just|only|even|a mere)|at the (?:very )?(?:least|most)",
    "than|over|under|above|below|beyond|past|within|between|between N and|up to|at least|at most",
    "(?:upwards|excess|north|south|short|shy|minimum|maximum|max|min) of|exceeds?|exceeding",
    "than or equal to|as (?:many|much|few|little|high|low) as|[<>]",
    "(?<!from )N (?:to|through)|(?:anywhere|ranges?|ranging) from(?: N to)?",
)
ID_BOUNDED_BEFORE = _ending(
    "(?:is|was|one|N|just|right|sometime) (?:before|after|near|around|next to)",
    "(?:later|earlier|newer|older|higher|lower) than|(?:something|sth) like",
)
# The other choice is a number in some form that is not read, as in "30m or 3 minutes".
CHOICE_BEFORE = _ending(r"\d\S* or")
CHOICE_AFTER = _opening(r"(?:\w+ )?or \d\S*")
ROUGH_BEFORE = _ending(
    "about|around|approximately|approx|roughly|nearly|almost|circa|ca|near|close to|some|[~≈]",
    "estimated|estimate(?: is| of)?|something like|order of|ballpark(?: of)?|more or less",
)
SCALED_BEFORE = _ending(
    "(?:half|third|quarter|tenth|double|twice|triple|thrice)(?: of| a| as many as)?",
    r"(?:multiple|fraction|root|square|N percent|N %) of|N (?:times|x|plus|\+|\^)|\^",
)

# Cues in the words just after a fact. These read on past the end of its clause.
_UNFINISHED = (
    "(?:yet )?(?:been )?(?:finished|done(?! (?:it|that|this|so))|completed?|closed|resolved"
    "|assigned|started|shipped|delivered|available|in stock|eligible|yours)"
)
DENIED_AFTER = _opening(
    rf"(?:, (?:\w+ ){{1,3}}, )?{_AUXILIARY} (?:\w+ly |also |still |just )?"
    rf"(?:not|never|nothing|no (?:longer|good|match))(?! {_UNFINISHED}(?!\S))",
    f"never|❌|(?:fails?|failed) to|{_BE} (?:anything but|far from|out(?! of| for)|off)",
    rf"(?:\w+ ){{0,3}}(?:{_BE}|turned out|proved) (?:\w+ ){{0,3}}(?:{_WRONG}|false|an error)"
    r"(?! (?!answer|one|and|but|here|because|since|as|too|to|so|for|after|though)[a-z])",
    rf"(?:\w+ ){{1,3}}{_BE} not (?:the |my )?(?:answer|it|right|correct|true|accurate)",
)
DOUBTED_AFTER = _opening(
    r"(?:may|might|could) (?:well |not |or may not )?(?:be|have)",
    rf"{_BE} (?:\w+ ){{0,3}}(?:{_UNSURE}|possible|possibility|candidate)",
    rf"(?:, |\( )?or (?:{_UNSURE}|not|some(?:thing|one|body)?|another|similar|whatever)",
    _UNSURE,
)
BOUNDED_AFTER = _opening(
    r"(?:\w+ ){0,2}(?:[,(] )?(?:or|and) "
    "(?:more|less|fewer|over|under|above|below|up|higher|lower|greater|longer|later|earlier)"
    r"(?! (?!than|issues|items|of)[a-z]+ (?:is|are|will))",
    r"(?:\w+ ){0,2}(?:[,(] )?"
    "(?:at (?:the )?(?:very )?(?:least|most)|tops|minimum|maximum|max|if not more)(?! [a-zN])",
    r"(?:plus|and) (?:a few|some|then some)|upwards?|(?:more|fewer|less) than \w+",
    r"\+(?! N)|plus(?! [a-zN])|(?:to|through) N(?! [a-z]*(?:th|st))|and (?:counting|change)",
)
ROUGH_AFTER = _opening(
    "ish|odd|something|±",
    r"(?:\w+ ){0,2}(?:[,(] )?(?:or so|or thereabouts|give or take|more or less)",
    r"(?:\w+ ){0,2}(?:[,(] )?(?:approximately|approx|roughly|estimated)(?! [a-zN])",
)
SCALED_AFTER = _opening(
    "k|m|mn|mil|bn|grand|gross|dozens|hundreds|thousands|millions|billions|trillions|quadrillion",
    "halves|thirds|quarters of|fifths|tenths|hundredths|thousandths|squared|cubed|factorial",
    "times (?:as|more|that)|fold",
    r"and (?:a|N) (?:half|third|quarter|bit)|(?:times|x|divided by|to the power of) N|\^",
)

# A remark is a clause that is only about what was said: it has no words but these and a cue.
_REMARK_WORDS = """i am is are was were be been it that this these those the a an my me just only
    really actually quite very entirely completely totally fully at all of about for on to and or
    not no do did does can could may might would have has had able answer number result above one
    N though however still also well sorry wait oh hmm please either way if whether out up seems
    wild pure best random rough total honest honestly now anymore here sure right correct true so
    note edit update correction caveat disclaimer back last previous say said what 100 % turns
    turned further checking upon second too much more likely definitely certainly clearly"""
REMARK_WORDS = frozenset(_REMARK_WORDS.split())
RETRACTING_REMARK = _any_of(
    _WRONG,
    f"{_BE} false|kidding|joking|lied|lying|misspoke|misread|never mind|nevermind|jk|psych",
    "ignore|disregard|scratch|strike|retract|withdraw|forget|take (?:that|it|this) back",
    "made (?:that|it|this) up|give up|changed my mind|correction",
    "not buy|ruled (?:it|that|this) out",
    f"(?:not|unable) {_words(3)}(?:find|locate)(?! (?:N|one|any|a|an)(?!\\S))",
)
DOUBTING_REMARK = _any_of(
    _UNSURE,
    f"(?:not|no|unable|hard|difficult|impossible) {_words(3)}(?:{_KNOWING}|check|checked|quote)",
    "(?:may|might|could) be|who knows|low confidence|unknown|estimate",
    "suppose|assume|presume|reckon",
)
DENYING_REMARK = _any_of(
    r"not (?:the (?:one|answer|right)|what|match|fit|apply|qualify)(?: \S+){0,6}$",
    "no|nope|nah|not",
)
# "jun wrote it. I did not." is about the speaker, and takes nothing back.
ABOUT_THE_SPEAKER = _any_of("i|me|my|more")
