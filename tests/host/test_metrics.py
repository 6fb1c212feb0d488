"""`/metrics` of one process. tests/interop has several workers, and Prometheus's parser."""

import worldhost
from openenv_lab import Hold, http, make_world, until


def metrics(running):
    lines = http.get(f"{running.url}/metrics").text.splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name.removeprefix("worldhost_"): float(value) for name, value in samples}


def caller(running):
    path = http.post(f"{running.url}/episodes").headers["Location"]
    return lambda tool, **given: http.post(f"{path}/calls", json={"tool": tool, "arguments": given})


def test_a_call_that_times_out_is_counted_once_and_is_stuck_until_it_returns(serve):
    hold = Hold()
    running = serve(make_world(hold), limits={"call_seconds": 0.5})
    call = caller(running)
    call("refuse")
    call("wait")
    during = metrics(running)
    hold.release.set()
    until(lambda: metrics(running)["stuck_tools"] == 0)
    assert metrics(running) == during | {"stuck_tools": 0}
    assert (during["stuck_tools"], during["episodes"], during["calls_total"]) == (1, 1, 2)
    assert during['call_errors_total{code="timeout"}'] == 1
    assert during['call_errors_total{code="LOCKED"}'] == 1
    assert during['call_seconds_bucket{le="0.25"}'] < during['call_seconds_bucket{le="+Inf"}'] == 2


def test_error_codes_cannot_grow_without_bound(serve):
    world = make_world()

    @world.tool
    def fail(ctx, code: str) -> None:
        """Fail with this code."""
        raise worldhost.ToolError(code, "no")

    running = serve(world)
    call = caller(running)
    for code in ("a\nb", "x" * 65, *map(str, range(202))):
        call("fail", code=code)
    errors = {name: count for name, count in metrics(running).items() if "errors" in name}
    assert len(errors) <= 200
    assert sum(errors.values()) == 204
    assert errors['call_errors_total{code="other"}'] > 2


def test_metrics_need_the_token(serve):
    url = serve(make_world(), server={"token": "secret"}).url + "/metrics"
    assert http.get(url).status_code == 401
    assert http.get(url, headers={"Authorization": "Bearer secret"}).is_success


def test_a_world_named_metrics_keeps_its_routes(serve):
    running = serve(make_world(name="metrics"), make_world())
    assert http.post(f"{running.url}/metrics/episodes").status_code == 201
    assert metrics(running)["episodes"] == 1
