"""A sample of each kind. `worldhost check projecttracker/generated` plays them all."""

import re
from collections import Counter, defaultdict

import pytest

import worldhost
from worldhost import expect


@pytest.fixture(scope="module")
def generated():
    return worldhost.load_world("projecttracker/generated")


@pytest.fixture(scope="module")
def by_kind(generated):
    found = defaultdict(list)
    for scenario in generated.scenarios():
        found[scenario.tags[0]].append(scenario)
    return found


def test_there_are_enough_and_plain_projecttracker_keeps_its_own(generated, by_kind):
    scenarios = generated.scenarios()
    assert len(scenarios) == len({each.prompt + str(each.reset) for each in scenarios}) >= 2000
    assert len(by_kind) >= 20
    for of_a_kind in by_kind.values():
        assert {each.tags[-1] for each in of_a_kind} == {"train", "test"}
    assert len(worldhost.load_world("projecttracker").scenarios()) == 31


def test_no_issue_is_named_on_both_sides(generated):
    named = {"train": set(), "test": set()}
    for scenario in generated.scenarios():
        named[scenario.tags[-1]].update(re.findall(r"[A-Z]{3}-\d+", scenario.prompt))
    assert named["test"] and named["train"].isdisjoint(named["test"])


def test_no_one_answer_serves_a_fifth_of_a_kind(by_kind):
    for kind, scenarios in by_kind.items():
        wanted = Counter(str(each.expectations[0]) for each in scenarios)
        assert max(wanted.values()) <= len(scenarios) / 5, kind


def test_a_solution_passes_and_idleness_or_an_undone_edit_earns_nothing(generated, by_kind):
    for scenario, *_ in by_kind.values():
        with generated.instance(scenario=scenario) as instance:
            assert instance.grade().score == 0, scenario.id
            answer = expect.run_solution(scenario, instance.invoke)
            assert (answer is None) == (scenario.answer_type is None), scenario.id
            assert instance.grade(answer).passed, scenario.id
            for name in ("Other", "Velo Couriers: build"):
                instance.call("update_project", slug="velo-build", name=name)
            assert instance.grade(answer).score == 0, scenario.id
