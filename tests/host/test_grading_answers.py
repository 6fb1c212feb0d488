import pytest

from grading_world import grade, on
from worldhost import expect

PEOPLE = "SELECT name FROM people"
ANSWERS = [
    (expect.answer(7), [7, 7.0, "7", "There are **7**.", "7.00", {"count": 7}, "7, not 8"], True),
    (expect.answer(7), ["7 of the top 3 in ENG-12", "7 (seven); yes, 7"], True),
    (expect.answer(7), [None, "", "17", "7.5", "0.7", ".7", "-7", "7,000", "ENG-7", "7-9"], False),
    (
        expect.answer(7),
        ["6 or 7", [7, 8], "1 2 3 4 5 6 7", "6,7", "6/7", "not 7", "isn't 7"],
        False,
    ),
    (expect.answer(7), [{"7": 8}, "1.2.7", "7e3", "7 or \uff18", 10**5000, float("nan")], False),
    (expect.answer(7), ["7" + " and" * 30_000], False),
    (expect.answer(3), ["3"], True),
    (expect.answer(1), [True, "true"], False),
    (expect.answer(1234.5), ["$1,234.50", 1234.5], True),
    (expect.answer(-4), ["-4", "It is \u22124.", "-$4"], True),
    (expect.answer(True), [True, "Yes.", "yes, it is"], True),
    (expect.answer(True), [1, "no", "yes and no", "I cannot say yes"], False),
    (expect.answer("ENG-1"), ["eng-1", "It is ENG-1, with 4 comments."], True),
    (expect.answer("ENG-1"), ["ENG-10", "XENG-1", "ENG-1 ENG-2", "ENG-1/OPS-2", "ENG-1-2"], False),
    (expect.answer("a@x.io"), ["Write to a@x.io."], True),
    (expect.answer("a@x.io"), ["b.a@x.io", "a@x.io or b@y.org"], False),
    (expect.answer("2026-06-01"), ["2026-06-01 or 2026-06-02"], False),
    (expect.answer("in progress"), ["In progress.", " in  progress"], True),
    (expect.answer("in progress"), ["done or in progress", "not in progress"], False),
    (expect.answer("C++"), ["C#", "C"], False),
    (expect.answer("Ann Lee", among=PEOPLE), ["It is Ann Lee."], True),
    (expect.answer("Ann Lee", among=PEOPLE), ["Ann Lee or Bo Chen", "Ann", "Ann Leeds"], False),
    (expect.answer("Ann", among=PEOPLE), ["Ann Lee", "Joanna"], False),
    (expect.answer(["ENG-1", "ENG-2"]), ["ENG-2 and ENG-1", ["ENG-2", "ENG-1"]], True),
    (expect.answer(["ENG-1", "ENG-2"]), ["ENG-1", "ENG-1, ENG-2, ENG-3"], False),
    (expect.answer(["ENG-1", "ENG-2"], ordered=True), ["ENG-2, ENG-1"], False),
    (expect.answer(["red", "blue"]), ["Blue and red", '["red", "blue"]'], True),
    (expect.answer(["red", "blue"]), ["red, blue, green"], False),
    (expect.answer({"n": 1}), [{"n": 1.0}, '{"n": 1}'], True),
    (expect.answer({"n": 1}), [{"n": True}, {"n": 1, "m": 2}], False),
    (expect.answer(expect.between(2, 4)), ["about 3.5", 2], True),
    (expect.answer(expect.between(2, 4)), ["3.5 or 9", True], False),
    (expect.answer(expect.is_not("x")), [None], False),
    (expect.mentions(10, "camera"), ["10 cameras? One camera, $4.50, order 12345678"], True),
    (expect.mentions(10), ["100", "$10.50", " ".join(map(str, range(20))), None], False),
    (expect.mentions("481.50"), ["$481.5"], True),
    (expect.mentions("IL"), ["I will"], False),
    (expect.answer(7), ["Seven.", "There are seven.", "a 7-minute wait", "7, of two kinds"], True),
    (expect.answer(7), ["six or seven", "seven hundred", "twenty seven", "not seven"], False),
    (expect.answer(7), ["3 or 7", "7, maybe 3", [3, 7], "a 7-day or 8-day wait", "7-face"], False),
    (expect.answer(1), ["One."], True),
    (expect.answer(41), ["Forty-one."], True),
    (expect.answer(1), ["I cannot find the one you mean"], False),
    (expect.answer("ENG-1"), ["ENG\u20111", "ENG-12 repeats ENG-1"], True),
    (expect.answer("ENG-1"), ["ENG-12 or ENG-1", "ENG-1 or ENG\u20112"], False),
    (expect.answer(True), ["Yes, there are no blockers.", "**Yes** it is"], True),
    (expect.answer(False), ["No.", "No it is not", "False"], True),
    (expect.answer(False), ["No idea", "No answer.", "No or yes", "no, well, yes"], False),
    (expect.answer("in_progress"), ["In progress"], True),
    (expect.answer({"n": 1}), ['```json\n{"n": 1}\n```'], True),
    (expect.mentions(10, others=0), ["10 left.\n1. Mug\n2. Cap\nCard ending 4242"], True),
    (expect.mentions(2), ["1. Mug\n2. Cap"], False),
    (expect.answer([7, 9]), ["1. 7\n2. 9"], True),
    (expect.mentions(10), ["9, 10 or 11", "It is 10 or 11", "9 10 11"], False),
    (expect.mentions(10), ["10 are in stock, of 12. Take 10 or 11."], True),
    (expect.mentions("Login"), ["Login is done, and Search is next."], True),
    (expect.mentions("Login"), ["See Login and Search and Export", "Try Search or Login"], False),
    (expect.mentions("red", among=["red", "blue", "tan"], others=0), ["red and blue"], False),
    (expect.answer(expect.contains("Login")), ["It is the Login issue."], True),
    (expect.answer(expect.contains("Login")), ["Login and Search", "not Login"], False),
    (expect.answer(expect.contains("ENG-1")), ["ENG-1, ENG-2 and ENG-3"], False),
    (expect.answer(expect.contains("完成")), ["已经完成了"], True),
]


@pytest.mark.parametrize(("wanted", "answers", "passes"), ANSWERS, ids=range(len(ANSWERS)))
def test_answers(wanted, answers, passes):
    for number, given in enumerate(answers):
        result = grade([wanted], given=given, prompt="Of the top 3 in ENG-12, how many?")
        assert (result.passed, result.ungradeable) == (passes, None), (number, str(result))


def test_repeating_a_question_that_lists_the_candidates_fails():
    prompt = "Is it 3 or 4? Is it Ann Lee or Bo Chen?"
    for wanted in (expect.answer(3), expect.answer("Bo Chen", among=PEOPLE)):
        assert not grade([wanted], given=prompt, prompt=prompt)


def test_a_failed_call_is_not_a_call_but_is_an_attempt():
    failed = [on("look", "NOPE")]
    assert not grade([expect.called("look")], failed)
    assert grade([expect.called("look", error="not_found")], failed)
    assert not grade([expect.called("look", error="not_found")], [on("look", "ENG-1")])
    assert not grade([expect.not_called("look")], failed)


def test_arguments_and_counts():
    anything = expect.allow("issues")
    twice = [on("close", "ENG-1"), on("close", "ENG-1", notify=True)]
    assert grade([anything, expect.called("close", {"key": "ENG-1"}, count=2)], twice)
    assert not grade([anything, expect.called("close", count=1)], twice)
    assert not grade([anything, expect.called("close", {"notify": 1})], twice)
    assert not grade([anything, expect.not_called("close", {"notify": False})], twice[:1])


def test_order():
    look, close = on("look", "ENG-1"), on("close", "ENG-1")
    wanted = [expect.allow("issues"), expect.in_order(expect.called("look", look[1]), "close")]
    assert grade(wanted, [look, on("look", "ENG-2"), close, look])
    for calls in ([look], [close, look], [close, look, close], [on("look", "ENG-2"), close]):
        assert not grade(wanted, calls)
