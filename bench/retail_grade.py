"""How long a reset plus a grade takes in the retail world. Needs WORLDHOST_RETAIL_DATA.

Each sample makes an instance, grades it and destroys it. In between, untimed, the reference
solution is played, so that there is a change to grade.
"""

import argparse
import statistics
import sys
from time import perf_counter

import worldhost
from worldhost.expect import run_solution

TARGET_MS = 5


def sample(world: worldhost.World, scenario: worldhost.Scenario, seed: int) -> float:
    started = perf_counter()
    with world.instance(scenario=scenario, seed=seed) as inst:
        paused = perf_counter()
        answer = run_solution(scenario, inst.invoke)
        resumed = perf_counter()
        if not (grade := inst.grade(answer)):
            sys.exit(f"scenario {scenario.id}: {grade}")
    return (perf_counter() - resumed + paused - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="passes over all the scenarios")
    rounds = range(1, parser.parse_args().rounds + 1)
    world = worldhost.load_world("retail")
    try:
        scenarios = world.scenarios()
        world.instance("base").destroy()
    except worldhost.WorldBug as error:
        sys.exit(str(error))
    for label, seeds in (
        ("a scenario's first in this process (the grade plays the solution)", [0]),
        ("later ones, with a new seed each time", rounds),
    ):
        times = [sample(world, scenario, seed) for seed in seeds for scenario in scenarios]
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        verdict = "under" if median < TARGET_MS else "OVER"
        print(
            f"reset + grade, {label}: median {median:.2f} ms, 95th percentile {slow:.2f} ms, "
            f"{len(times)} samples; {verdict} the target of {TARGET_MS} ms"
        )


if __name__ == "__main__":
    main()
