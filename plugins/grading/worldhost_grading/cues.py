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
    "|dismissed|discarded|disqualified|crossed (?:off|out)|dead end|distractor|distraction"
    "|misconception|misleading|baseless|unfounded|false (?:positive|lead|alarm)|disproved"
    "|disproven|refuted|debunked|out of the question|off the table|non-starter|trap|fiction"
    "|contradicted|invalidated|overruled|unsupported|implausible|inconsistent|absurd"
    "|ridiculous|flawed|fake|spurious|inapplicable|mismatch|miscount|misreading|misprint|slip"
    "|superseded|long shot"
    "|blunder|illusion|fallacy|opposite|confused|(?:poor|bad) (?:match|fit|answer|choice|guess))"
)
_UNSURE = (
    "(?:maybe|perhaps|possibly|probably|presumably|likely|unlikely|improbable|conceivably"
    "|potentially|tentative|tentatively|allegedly|supposedly|reportedly|hopefully|arguably|unsure"
    "|uncertain|unclear|unverified|unconfirmed|doubts?|doubtful|dubious|questionable|sceptical"
    "|skeptical|guess|guessed|guessing|hunch|speculation|speculating|rumou?r|rumou?red|idk|dunno"
    "|apparently|seemingly|ostensibly|purportedly|plausible|plausibly|conceivable|provisional"
    "|provisionally|speculative|conjecture|debatable|unproven|suspicion|tbc|tbd"
    "|probable|likeliest|front-runner|frontrunner|toss-up|gamble|assumption"
    "|presumption|hypothesis|intuition|intuitively|naive|naively|superficially|bet|a feeling)"
)
_CHECKING = "(?:check|verify|confirm|look at|look into|look up|inspect|investigate|examine|try)"
_CHOSEN = "(?:said|picked|chose|answered|guessed|assumed|believed|expected|suggested|went with)"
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
    "(?:handed|moved|carried|rolled|took|brought) over",
    "(?:adds?|added|adding|sums?|summed) up to",
    "as you (?:said|guessed|expected|suggested|assumed)",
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
    "avoid|rejected that|used to be|^skip|(?:steer|stay) (?:clear|away)|contrary to|little to do",
    "formerly|(?:was|were) (?:previously|once)|(?:was|were) (?:supposed|meant) to|hesitate to",
    "(?:cross|crossed|strike|struck) (?:off|out)|reluctant to|by no means",
    "contradicts?|refutes?|disproves?|(?:evidence|data) (?:is )?against",
    f"(?:discounted|dismissed|excluded)(?= {_FACT}$)",
    "(?:almost|nearly) (?:said|picked|chose|went)|(?:mistake|mistook|confuse|confused) it",
    "only (?:looks|seems|appears|sounds)",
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
# In "I cannot delete the comment by jun", the denial is of the deed. That jun wrote it is granted.
DECLINED_DEED = re.compile(
    r"i (?:\w+ not|(?:am|was) (?:not able|unable|not allowed) to) "
    "(?:delet|remov|edit|modif|mark|clos|complet|creat|fil|open)(?:e|ed|y|ied)? "
    rf"(?:(?:the|that|this) \w+ (?:\w+ed |written |made |left )?by|a duplicate (?:of|for)"
    rf"|{_words(6)}until|(?={_FACT} s ))"
)
# "All but ENG-9" leaves ENG-9 out. It is an answer only where the others are said to be finished.
EXCEPTING = _any_of(
    "(?:except(?: for)?|excepting|(?:apart|aside) from|besides|barring|bar|save for|exception of"
    f"|(?<!idiom )other than|(?:all|every\\w*|each)(?: \\S+){{0,5}} but) {_FACT}"
    f"(?! (?:{_BE}|has|did|wrote|remains) (?!candidates|possible|plausible))",
    f"{_FACT} (?:aside|excepted)",
    f"except {_FACT}",
)
ALL_FINISHED = _any_of("finished|done|completed?|closed|resolved|shipped|delivered")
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
    r"(?:may|might|could) (?:well |also |not |or may not |\w+ly |just as well )?(?:be|have)|might",
    "lean(?:s|ing)? to(?:wards?)?|inclined to|tempted|tempting|chances are|odds are|ought to be",
    "torn between|hoping for",
    "(?:would|i|we) expect(?:ed)?(?! ,)|reservations about|gut|instinct|wager|if i had to",
    "at (?:first )?(?:a )?(?:glance|sight|blush)|on the (?:surface|face of it)|my money|my sense",
    "something tells me|(?:people|many|others|some) (?:\\w+ )?(?:think|believe|say|assume)",
    "(?:let s|let us|ll|will) (?:just )?(?:go with|pick)",
    "some (?:sources|people|records)|(?:stale|outdated) (?:cache|data|copy|record)|first thought",
    f"(?:initially|originally|at first i|first) {_CHOSEN}|you (?:said|assumed|believed|claimed)",
    f"(?:let me|let us|let s|(?:i|we) (?:will|ll|shall|should|must|can)|(?:need|going|have|plan"
    f"|want|about) to) (?:now |first |next |still )?{_CHECKING}(?<!can confirm)(?= {_FACT}| the)",
    "suspect|thought(?! of| about)|would say|some say|(?:is|was) said to|at random|bet",
    f"claim(?:s|ed)? (?:that|it|the|{_FACT})|N % (?:sure|certain|confident)",
    "possible (?:that|it|answers?)|(?:a|one|N) (?:possibility|candidate|option)|chance (?:that|it)",
    f"(?:not|no|unable|hard|difficult|impossible) {_words(3)}{_KNOWING}",
    "(?:not|no) (?:true|the case|evidence|proof|way)",
)
IMAGINING = _any_of(
    "suppose|supposing|imagine|pretend|hypothetically|hypothetical|assume|let s say|let us say",
    "in theory|theoretically|for example|for instance|eg|were it|had it|should it",
    "sake of argument|^say(?= it| that| the)|as if",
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
    "(?:is|be|was) other than|similar to|, minus",
)
BOUNDED_BEFORE = _ending(
    "than (?:just|only|even|a mere)|at the (?:very )?(?:least|most)",
    "than|over|under|above|below|beyond|past|within|between|between N and|up to|at least|at most",
    "(?:upwards?|excess|north|south|short|shy|minimum|maximum|max|min) of|exceeds?|exceeding",
    r"(?:max|min)(?: \.)?|(?:anything|anywhere) from",
    "at (?:a )?(?:best|worst|minimum|maximum)",
    "bound (?:of|is)|exceeded|tops|topped|surpass(?:es|ed|ing)?|the first",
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
    "estimated|(?:i|my|rough|best) estimate(?: is| of)?|something like|order of",
    "ballpark(?: of)?|more or less",
    "(?:region|neighbou?rhood|vicinity|range) of|, like|approaching|round(?:s|ed)(?: up| down)? to",
)
SCALED_BEFORE = _ending(
    "(?:half|third|quarter|tenth|double|twice|triple|thrice)(?: of| a| as many as)?",
    r"(?:multiple|fraction|factor|cube|root|square|N percent|N %) of|N (?:times|x|plus|\+|\^)|\^",
)

# Cues in the words just after a fact. These read on past the end of its clause.
_UNFINISHED = (
    "(?:yet )?(?:been )?(?:finished|done(?! (?:it|that|this|so))|completed?|closed|resolved"
    "|assigned|started|shipped|delivered|available|in stock|eligible|yours)"
)
DENIED_AFTER = _opening(
    rf"(?:, (?:\w+ ){{1,3}}, )?{_AUXILIARY} (?:\w+ly |also |still |just )?"
    rf"(?:not|never|nothing|no (?:longer|good|match))(?! {_UNFINISHED}(?!\S))",
    f"no longer (?:applies|holds|fits|matches)|(?:comes?|came|{_BE}) close(?! to)",
    "(?:: )?(?:false|wrong)(?! [a-z])|falls short|is the last (?:thing|one) i|is what it is not",
    r"(?:\w+ ){1,2}(?:no|little) (?:sense|bearing|relevance|connection|basis|relation)",
    r"from (?:consideration|the running)|out(?! \w)|(?:\w+ ){0,2}, (?:wrongly|mistakenly)",
    f"{_BE} (?:absent|missing) from the results|until (?:yesterday|recently|last|today)",
    f"never|❌|(?:fails?|failed) to|{_BE} (?:anything but|far from|out(?! of| for)|off)",
    rf"(?:\w+ ){{0,3}}(?:{_BE}|turned out|proved) (?:\w+ ){{0,3}}(?:{_WRONG}|false|an error)"
    r"(?! (?!(?:answer|one|by|of|with|and|but|here|because|since|as|too|to|so|for|after|though)\b)"
    "[a-z])",
    rf"(?:\w+ ){{1,3}}{_BE} not (?:the |my )?(?:answer|it|right|correct|true|accurate)",
)
DOUBTED_AFTER = _opening(
    r"(?:may|might|could) (?:well |not |or may not )?(?:be|have)",
    rf"{_BE} (?:\w+ ){{0,3}}(?:{_UNSURE}|possible|possibilit(?:y|ies)|candidates?"
    "|(?:an|one|N) option|contenders?|thought)",
    "(?:[,(] )?(?:(?:has yet|is yet|remains|needs|has) )?to be (?:seen|confirmed|verified|checked)",
    "(?:[,(] )?(?:needs|pending|awaiting|subject to) (?:verification|confirmation|checking)",
    r"rings a bell|(?:[,;.] )?(?:alternatively|failing that|or else)",
    "(?:, )?(?:among others|and (?:several |many |some |a few )?others|etc)",
    rf"(?:, |\( )?or (?:{_UNSURE}|not|some(?:thing|one|body)?|another|similar"
    r"|wh\w+ever|any|a different|others?|one of|N of|the (?:other|next|one|N))",
    _UNSURE,
)
BOUNDED_AFTER = _opening(
    r"(?:\w+ ){0,2}(?:[,(] )?(?:or|and) (?:just |slightly )?"
    "(?:more|less|fewer|over|under|above|below|up|higher|lower|greater|longer|later|earlier)"
    r"(?! (?!than|issues|items|of)[a-z]+ (?:is|are|will))",
    r"(?:\w+ ){0,2}(?:[,(] )?"
    "(?:at (?:the )?(?:very )?(?:least|most|lowest|highest)|at (?:best|worst|the outside)|tops"
    "|minimum|maximum|max|if not more)(?! [a-zN])",
    rf"(?:\w+ )?(?:{_BE} (?:\w+ ){{0,3}}bound|and (?:rising|growing|climbing))",
    r"(?:\w+ )?(?:(?:on|in) the first page|plus (?:however|whatever|any)|of many)",
    r"(?:plus|and|minus) (?:a few|some|then some|change)|upwards?|onwards?",
    r"(?:more|fewer|less) than \w+",
    r"\+(?! N)|plus(?! [a-zN])|(?:to|through) N(?! [a-z]*(?:th|st))|and (?:counting|change)",
)
ROUGH_AFTER = _opening(
    "ish|odd|something|±",
    r"(?:\w+ ){0,2}(?:[,(] )?(?:or (?:nearly )?so|or thereabouts?"
    "|give or take|more or less|plus or minus)",
    r"(?:\w+ ){0,2}(?:[,(] )?(?:approximately|approx|roughly|estimated|rounded)(?! [a-zN])",
)
SCALED_AFTER = _opening(
    "k|m|mn|mln|mil|bln|bn|grand|gross",
    "dozens|hundreds|thousands|millions|billions|trillions|quadrillion",
    "squared|cubed|factorial",
    "halves|thirds|quarters of|(?:fif|six|seven|eigh|nin|ten|hundred|thousand)ths",
    r"orders? of magnitude|to the \w+ power",
    "times (?:as|more|that|over|the (?:usual|normal|number))|fold",
    "doubled|tripled|halved|score(?! [a-z])|b(?! [a-z])|per mille",
    r"(?:in|out of) every|\d+/\d+",
    r"and (?:a|N) (?:half|third|quarter|bit)|(?:times|x|divided by|to the power of) N|\^",
)
PERCENT_AFTER = _opening("%|percent|per cent|pct|percentage")
# A task with one of these may well want a percentage. This reads plain text, not a sketch.
ASKS_FOR_A_SHARE = re.compile(
    r"%|\b(?:per ?cent\w*|pct|rates?|share|proportion|fraction|ratio|discount|tax|vat|interest"
    r"|margin|level|progress|uptime|growth|probability|accuracy|coverage|usage)\b",
    re.IGNORECASE,
)

# These comment on the answer wherever they stand, whatever else their clause says.
DOUBTING_ANYWHERE = _any_of(
    "shot in the dark|out on a limb|top of my head|(?:lack|want) of (?:anything|a) better",
    "if (?:memory serves|i recall|i remember)|unless i am|grain of salt|pinch of salt|coin flip",
    "(?:a|my|wild|best|educated|random) guess(?! (?:but|was))",
    "i am (?:just |only )?guessing|or is it",
    "(?:low|little|no) confidence|confidence (?:: |is )?low|only N % (?:sure|certain|confident)",
    "without (?:checking|looking|verifying)|(?:not|never) (?:hold|quote) me|eludes me",
    r"(?:but|though|although|however) (?:, )?(?:please |do )?"
    "(?:(?:double-check|verify)(?: it| that| this)?$|take (?:it|that) with)",
    "(?:but|though|although) i (?:(?:may|might|could) (?:be|have)"
    "|only (?:read|saw|checked|looked|skimmed))",
    "with (?:some )?caution|in all (?:likelihood|probability)",
)
RETRACTING_ANYWHERE = _any_of(
    r"(?:says?|said|shows?|showed|suggests?|indicates?|proves?|proved) otherwise",
    r"(?:but|yet|however|though) (?:, )?(?:the )?(?:\w+ ){0,2}(?:disagrees?|contradicts?)",
    "changed my (?:mind|answer)|(?:has|have) since (?:changed|been changed)|(?:came|come) up empty",
    "without (?:success|luck)$|to no avail|in vain",
    "(?:is|was|but) (?:actually |really )?(?:some(?:thing|one|body) else|a different (?:one|N))"
    "(?! [a-z])",
    "(?:answer|(?:real|true|actual|live|correct|right) \\w+) (?:is|was|lies) "
    "(?:different|another|elsewhere)",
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
    "(?:may|might|could) be|who knows|low confidence|unknown|(?:an|my|rough|best) estimate",
    "suppose|assume|presume|reckon",
)
DENYING_REMARK = _any_of(
    r"not (?:the (?:one|answer|right)|what|match|fit|apply|qualify)(?: \S+){0,6}$",
    "no|nope|nah|not",
)
# "jun wrote it. I did not." is about the speaker, and takes nothing back.
ABOUT_THE_SPEAKER = _any_of("i|me|my|more")
