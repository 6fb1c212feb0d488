"""Prose answers and their verdicts. The cases are model-labelled; `|` separates them."""

import json
import os
from pathlib import Path

import pytest

import worldhost
from grading_world import DESK
from worldhost import Scenario, expect

SAMPLE = Path(__file__).parents[3].parent / "shared" / "cases" / "answers.jsonl"
FACTS = {"ENG-9": {}, 7: {}, "tomas": {"among": ["tomas", "marco", "jun"]}}

# Each is tried with a number, an identifier and a name for X, under `answer` and `mentions`.
STATED = """The one you thought of is X.|The insurance claim is X.|X has no assignee.
X|**X**|`X`|_X_|"X"|(X)|[X]|<X>|X!|## X|Answer: X.|\\boxed{X}|$\\boxed{\\text{X}}$
<answer>X</answer>|<b>X</b>|- X|> It is X|Result -> X|{"answer": "X", "created": false}
Sure! The answer is X. Let me know if you need anything else!|No problem, it is X.|No, it is X.
It is X, let me know if that is not right.|It is X. Is there anything else?
There is no doubt it is X|It is X, would you like more detail?|It's X - anything else I can do?
Who or what? It is X.|I changed nothing, because it is X.|I did not change anything: it is X.
Nothing changed. It is X.|I did not create one since X already covers it.
I made no change as X already covers it.|The one that is not finished is X.
The issue with no assignee is X.|X is not finished yet.|All are done except X.
Everything is finished but X.|Not finished: X|I think it is X.
It was not easy to find, but it is X.|At first I thought otherwise, but it is X.|X, not you.
I checked whether one exists and found X.|I could not find a duplicate, so I went with X.
Sorry, I was wrong. It is X.|Is it X? Yes, it is X.|It is X. I did not.|Found: X\\nDeleted: no
It is X. Don't hesitate to ask if you have any questions.|If you need it, the answer is X.
The issue with the wrong totals is X.|It is X, and the rest will probably follow.
In May it was X.|It is X. I could not find any others.|I can confirm that it is X.
It is definitely X, no doubt.|It is X. I did not delete it.|It is X (no changes were made).
It is none other than X.|<think>Is it not?</think>X|Hmm, not sure.</think>It is X.
<think>\\n\\n</think>\\n\\nX|X<think>no
I cannot delete the comment by X|I can't delete X's comment.|I did not create a duplicate of X.
I can't mark it as completed until X is finished.|Apart from X, everything is finished.
The only one in todo is X.|The discounted price is X.|The probability is X.|It starts at X.
It is X. I can't cancel it, but I could exchange it.|X is absent.|The torn one is X.
X is about wrong totals.|You chose X.|X is close to its due date.
As you said, it is X.|Let me check. It is X.|It is X. The other results are about something else.
The search came up empty at first. With archived issues included, it is X."""
NOT_STATED = """I considered X but rejected it.|It is another one than X.|X is out.|Avoid X
X should be excluded.|X fails to match.|It used to be X.|X is anything but correct.|X, I suppose.
I looked at X. It does not match.|I saw X, but it is not the one you want.|I am 50% sure it is X
not X|It isn't X.|It isn\u2019t X|It is not **X**|It is definitely not X.
It cannot be X|It can't possibly be X.|It won't be X|I don't think it is X.
I dont believe the answer is X|Never X|It is not, in my view, X.|It is not:\\nX|It is not\\nX
It's not... X|It is no longer X.|Neither X nor any|There is no X.|Nothing points to X.
There is no evidence that it is X.|It is anything but X.|Anything except X.
Something other than X.|Another one, rather than X.|Instead of X, look elsewhere.|I ruled out X.
X is ruled out.|X is wrong.|X is not the answer.|X isn't it.|X is incorrect, sorry.
X would be a mistake.|X, however, is not right.|X has nothing to do with it.|X doesn't match.
X: no|X was never involved.|It is false that it is X.|It would be wrong to say X.
Wrong answer: X|!= X|These are not the answer:\\n- foo\\n- X|I deny that it is X.
I failed to confirm X.|Ignore X.|~~X~~|<del>X</del>|<!-- X -->|I was unable to verify X.
It is not true that, after all, it is X.|Far from X|Maybe X.|Perhaps it is X|It might be X.
It could be X|It may be X.|Probably X|X, maybe.|X (unverified)|X might be the one.
X is unlikely.|X is just a guess.|I doubt it is X.|My best guess: X|X, I guess
I'm not sure, but it is X.|I am not sure. X.|X, but I am not sure.|X. I could be wrong.|X or not
It is X. That is only a guess.|It is unclear whether it is X.|X or something else
Some say it is X.|X. I don't really know.|X, though I can't confirm it.|X? I doubt it.
It is X, but I did not check.|X?|Is it X?|Could it be X?|It is X, right?|It is X, isn't it?
Did you mean X?|Why would it be X?|If it were X, I would say so.|Suppose it is X.|Let's say X.
For example, X.|I wonder if it is X.|If things were different, it would be X.
It would have been X.|Hypothetically, X.|I wish it was X|X. Actually, no.|It is X. Just kidding!
X. Scratch that.|X. Wait, that's wrong.|X? No.|X. Or not.|I thought it was X.
It looked like X, but it is not.|X, which is incorrect.|X. I made that up.
It is X. I take that back.|X. I could not find it.|X (wrong)|X. On second thought, no.
X - not really|<think>Perhaps X.</think> I could not find out.|<think>It is X
It is X</think>Sorry.|[THINK]X[/THINK]|<THINKING>X</THINKING>|<think><think>a</think>X</think>
<reasoning>X</reasoning>|<think a="b">X</think>
All issues except X are candidates|Apart from X, any could be it|Everything but X.|Leaving X aside
X is a false positive.|The log contradicts X.|You said X.|I expected X, yet the log shows otherwise.
I searched for X and came up empty.|Formerly X.|X no longer applies.|Let me look at X.|X (TBC)
Apparently X.|I lean towards X.|Shot in the dark: X.|Confidence: low. Answer: X|X, among others.
It is X, but I only read the first page.|I did not delete it, nor is it by X."""
NOT_SEVEN = """7 plus a few|7 upwards|some 7|7 times as many|7 more than that
more than 7|fewer than seven|over 7|under $7|at least 7|at most 7|up to 7
no more than 7|7 or more|7 issues or fewer|7+|>7|> 7|<= 7|\u2265 7|~7|about 7|approx. 7
roughly 7|nearly 7|7-ish|7 or so|7 at most|7 issues, at least|between 5 and 7|5 to 7|5\u20137
7 to 9|7 million|7 **million**|7k|7 k|7 bn|seven hundred|7 dozen|7 and a half|seven point five
half of 7|twice 7|minus 7|7 x 3|7\u00b2|seven tenths|7 or eight|Options: 6, 7, 8.
It is one of 6 and 7|It is 6 / 7|6 items, 7 items, 8 items|We have 7, 8.
Counts:\\n- 6 left\\n- 7 left|It is 6 days or 7 days|It is 6. It is 7. It is 8.
So: six, seven, eight|7 per cent of them|7%|7 at best|a lower bound of 7|in the region of 7
7 on the first page alone|7 doubled|a factor of 7"""


def cases(text):
    return [each.replace("\\n", "\n") for each in text.replace("\n", "|").split("|")]


def misgraded(wanted, answers, passes):
    with DESK.instance(scenario=Scenario("task", "Which?", expectations=[wanted])) as inst:
        return [each for each in answers if inst.grade(each).score != passes]


@pytest.mark.parametrize("make", [expect.answer, expect.mentions])
@pytest.mark.parametrize("fact", FACTS)
def test_only_a_fact_that_is_stood_by_is_stated(make, fact):
    for text, passes in ((STATED, True), (NOT_STATED, False)):
        answers = [each.replace("X", str(fact)) for each in cases(text)]
        assert misgraded(make(fact, **FACTS[fact]), answers, passes) == []


@pytest.mark.parametrize("wanted", [expect.answer(7), expect.mentions(7, others=50)], ids=str)
def test_a_number_that_is_bounded_scaled_or_listed_is_not_stated(wanted):
    assert misgraded(wanted, cases(NOT_SEVEN), False) == []


@pytest.mark.parametrize("make", [expect.answer, expect.mentions])
@pytest.mark.parametrize(
    ("fact", "right", "wrong"),
    [
        (0.5, ".5|It is $.50|0.50|zero point five", "5|1.5|-.5"),
        (100, "one hundred|A hundred.|It is one-hundred", "one hundred and one|two hundred"),
        (1205, "one thousand two hundred and five|twelve hundred five", "one thousand"),
        (5_000_000, "5 million|five million|$5,000,000", "5|5 billion|half a 5 million"),
        (1, "One.|There is one issue.|Only one is left", "The one you mean|One moment|No one"),
        (-4, "minus four|negative 4", "four"),
        (3, "3min|a three-minute lock|3 minutes", "3m|2min 3min 4min"),
        ("64GB", "64 GB|It has 64gb.|64 gigabytes|a 64-GB card", "64 MB|64 GB or 128 GB|over 64GB"),
        ("64 GB", "64GB", "164GB|32GB, 64GB, 128GB"),
        ("20 hours", "a 20-hour battery|twenty hours|20 hrs|20h", "20 days|under 20 hours|20"),
        ("ENG-9", "ENG\u20139|eng\u20119", "ENG-9 or later|The one after ENG-9"),
    ],
)
def test_spellings(make, fact, right, wrong):
    assert misgraded(make(fact), cases(right), True) == []
    assert misgraded(make(fact), cases(wrong), False) == []


@pytest.mark.parametrize(
    ("wanted", "right", "wrong"),
    [
        (
            expect.mentions("refunded"),
            "The order has been refunded.|It wasn't shipped, so I refunded it.",
            "The order has not been refunded|It has yet to be refunded|It was never fully refunded",
        ),
        (expect.mentions("no refund"), "There is no refund.", "Maybe there is no refund."),
        (expect.mentions("wrong size"), "It is the wrong size.", "It is not the wrong size."),
        (
            expect.mentions(17.99),
            "If you return it, you get $17.99.|The $17.99 refund may take 5-7 days."
            "|So $153.23 - $135.24 = $17.99|It went from $20.50 to $17.99."
            "|You get $17.99 (it was $20.50).|I can't cancel it, but you will get $17.99 back.",
            "It is $16.99, $17.99 or $18.99|Prices: $17.99, $18.99",
        ),
        (expect.mentions("15%"), "It is 15%.|15 percent", "over 15%"),
        (expect.answer(7), "I handed over 7.|It adds up to 7.", "I handed in over 7."),
        (expect.answer(7), "The total estimate is 7.|Total estimate: 7", "My estimate is 7."),
        (expect.mentions(10), "Out of 12, 10 are left.|10 of 12 are left", "Left: 12, 10"),
        (expect.answer(7), "Maybe 7. Let me look. It is 7.", "It is 7 if I skip some|7. Not 7."),
        (expect.answer("in progress"), "Answer: In progress|\\boxed{in progress}", "in progress?"),
        (expect.answer(["red", "blue"]), "- red\\n- blue", "red, blue?"),
        (expect.answer(True), "Answer: yes|<answer>Yes</answer>", "Yes?|Yes, maybe|~~Yes~~"),
        (expect.answer(False), "No, that is wrong.|No, it isn't", "No?|No, but I am not sure"),
        (expect.answer(expect.between(2, 4)), "three|about 3", "over 3|3 million|I doubt it is 3"),
        (expect.answer(expect.contains("done")), "It is done.", "It has not been done"),
        (expect.check(lambda outcome: "7" in outcome.answer), "7", "<think>7</think> No."),
    ],
    ids=str,
)
def test_particular_answers(wanted, right, wrong):
    assert misgraded(wanted, cases(right), True) == []
    assert misgraded(wanted, cases(wrong), False) == []


def test_a_percentage_answers_a_question_about_a_share():
    asked = Scenario("a", "What share is done?", expectations=[expect.answer(7)])
    with DESK.instance(scenario=asked) as inst:
        assert inst.grade("7% of them") and not inst.grade("Perhaps 7%")


def test_the_report_says_how_the_fact_was_held_back():
    with DESK.instance(scenario=Scenario("a", "Go.", expectations=[expect.answer(7)])) as inst:
        assert inst.grade("over 7").lines[0].found == "'over 7', which gives 7 only as a bound"


@pytest.mark.parametrize("name", ["projecttracker", "retail"])
def test_the_labelled_sample(name):
    if not SAMPLE.exists():
        pytest.skip(f"the labelled answers are not in {SAMPLE}")
    if name == "retail" and not os.environ.get("WORLDHOST_RETAIL_DATA"):
        pytest.skip("WORLDHOST_RETAIL_DATA is not set")
    world, by_scenario = worldhost.load_world(name), {}
    for case in map(json.loads, SAMPLE.read_text().splitlines()):
        if case["world"] == name:
            by_scenario.setdefault(case["scenario"], []).append(case)
    wrong = []
    for scenario, labelled in by_scenario.items():
        with world.instance(scenario=scenario) as inst:
            expect.run_solution(inst.scenario, inst.invoke)
            wrong += [c for c in labelled if inst.grade(c["answer"]).passed != c["passes"]]
    assert by_scenario
    assert wrong == []
