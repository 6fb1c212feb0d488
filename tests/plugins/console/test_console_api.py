from pathlib import Path

import pytest

EPISODES = "/console/api/episodes"
CLOSE = ("update_issue", {"key": "ENG-12", "status": "done"})


def stored(client, calls=(), world="counter", metadata=None, **options):
    with client.server.sites[world].launcher.start(options, metadata) as episode:
        for tool, arguments in calls:
            episode.call(tool, arguments)
    return episode.id


def live(client, calls=(), prefix="", **options):
    episode_id = client.post(f"{prefix}/episodes", json=options).json()["episode_id"]
    for tool, arguments in calls:
        client.post(f"/episodes/{episode_id}/calls", json={"tool": tool, "arguments": arguments})
    return episode_id


def pages(client, path, cursor, **params):
    while True:
        yield (page := client.get(path, params=params).json())
        if page["next"] is None:
            return
        params[cursor] = page["next"]


def listed(client, **params):
    found = pages(client, EPISODES, "after", **params)
    return [each["episode_id"] for page in found for each in page["episodes"]]


def numbers(client, episode_id, **params):
    found = pages(client, f"{EPISODES}/{episode_id}/turns", "start", **params)
    return [[entry["n"] for entry in page["entries"]] for page in found]


def test_pages_hold_each_episode_once_newest_first(console, counter):
    client = console(counter)
    made = [make(client) for make in (stored, live, stored, stored, live)]
    assert listed(client, limit=2) == sorted(made, reverse=True)
    assert set(listed(client, state="live", limit=1)) == {made[1], made[4]}
    assert set(listed(client, state="stored", limit=1)) == {made[0], made[2], made[3]}


def test_episodes_are_filtered_by_world_words_and_grade(console, counter):
    client = console(counter, "projecttracker")
    plain = stored(client, metadata={"model": "Small", "label": "monday"})
    task = {"world": "projecttracker", "scenario": "close-issue"}
    passed = stored(client, [CLOSE, ("submit", {}), ("whoami", {})], **task)
    failed = stored(client, [("submit", {})], **task)
    assert listed(client, world="counter") == listed(client, search="MONDAY small") == [plain]
    assert listed(client, outcome="passed") == [passed]
    assert listed(client, outcome="failed", search="close-") == [failed]
    assert listed(client, outcome="ungraded") == [plain]


def test_a_grade_in_a_note_counts_until_another_turn_is_taken(console):
    client = console("projecttracker")
    with client.server.sites["projecttracker"].launcher.start({"scenario": "close-issue"}) as made:
        made.note(grade=made.grade().to_dict())
        assert client.get(f"{EPISODES}/{made.id}").json()["outcome"] == "failed"
        made.call(*CLOSE)
        assert client.get(f"{EPISODES}/{made.id}").json()["outcome"] == "ungraded"


def test_a_search_that_is_cut_short_can_be_continued(console, counter, monkeypatch):
    monkeypatch.setattr("worldhost_console.listing._MOST_OPENED", 2)
    client = console(counter)
    labels = {stored(client, metadata={"label": f"no.{n}"}): f"no.{n}" for n in range(5)}
    oldest = min(labels)
    assert client.get(EPISODES, params={"search": labels[oldest]}).json()["episodes"] == []
    assert listed(client, search=labels[oldest]) == [oldest]
    for typed in (oldest, oldest.upper(), oldest[-12:]):
        (found,) = client.get(EPISODES, params={"search": typed}).json()["episodes"]
        assert found["episode_id"] == oldest


def test_a_damaged_recording_hides_nothing_else(console, counter):
    client = console(counter)
    broken, torn = stored(client), stored(client, [("add", {"n": n}) for n in range(3)])
    Path(client.server.recordings.file_of(broken)).write_text("not JSON\n")
    path = Path(client.server.recordings.file_of(torn))
    path.write_text(path.read_text().replace('"result":1}', '"result":'))
    found = {each["episode_id"]: each for each in client.get(EPISODES).json()["episodes"]}
    assert "damaged" in found[broken]["problem"] and found[torn]["turns"] == 3
    entries = client.get(f"{EPISODES}/{torn}/turns").json()["entries"]
    assert [entry["kind"] for entry in entries] == ["turn", "damaged", "turn"]


def test_turns_are_paged_and_filtered(console, counter):
    client = console(counter)
    calls = [("add", {"n": 1}), ("echo", {}), ("add", {"n": -1}), ("add", {"n": 2}), ("echo", {})]
    made = stored(client, calls)
    assert numbers(client, made, limit=2) == [[0, 1], [2, 3], [4]]
    assert numbers(client, made, start=-2) == [[3, 4]]
    assert numbers(client, made, start=99) == [[]]
    assert numbers(client, made, only="errors") == [[2]]
    assert numbers(client, made, only="changes") == [[0, 3]]
    assert numbers(client, made, tool="ECH", limit=1) == [[1], [4]]
    assert made not in client.server.episodes


def test_notes_come_once_with_the_turn_that_follows_them(console, counter):
    client = console(counter)
    with client.server.sites["counter"].launcher.start() as episode:
        for _ in range(2):
            episode.call("echo", {})
            episode.note(seen=True)
    assert numbers(client, episode.id, limit=1) == [[0], [1, 1, 2]]


def test_large_turns_make_a_page_shorter_but_the_end_is_still_reached(console, counter):
    client = console(counter)
    made = stored(client, [("echo", {"text": "x" * 1_500_000})] * 3)
    assert numbers(client, made) == [[0, 1], [2]]
    assert numbers(client, made, start=-3) == [[0, 1, 2]]


def test_an_unrecorded_episode_is_listed_and_read_while_it_is_live(console, counter):
    client = console(counter, server={"record": False})
    made = live(client, [("add", {"n": 1})])
    assert listed(client) == [made] and numbers(client, made) == [[0]]
    assert client.post(f"{EPISODES}/{made}/touch").json() == {"live": True}
    client.delete(f"/episodes/{made}")
    assert client.post(f"{EPISODES}/{made}/touch").json() == {"live": False}
    assert listed(client) == [] and client.get(f"{EPISODES}/{made}").status_code == 404


def test_every_table_of_every_store_can_be_read_by_its_reference(console, counter):
    client = console(counter, "company")
    seen = {}
    for made in live(client, prefix="/company", fixture="trading"), live(client, prefix="/counter"):
        for store in client.get(f"{EPISODES}/{made}/tables").json()["stores"]:
            for table in store["tables"]:
                sql = f"SELECT * FROM {table['reference']}"
                answer = client.post(f"{EPISODES}/{made}/query", json={"sql": sql}).json()
                assert table["rows"] == (None if table["kind"] == "view" else answer["row_count"])
                seen[store["path"], table["name"]] = table["rows"]
    assert seen["payments_eu", "charges"] > 0
    assert seen["main", 'odd " name'] == 0 and seen["main", "large"] is None


def test_sql_sees_the_latest_call_and_changes_nothing(console, counter):
    client = console(counter)
    made = live(client, [("add", {"n": 1}), ("add", {"n": 2})])
    path = f"{EPISODES}/{made}/query"
    for sql in ("DELETE FROM counts", "SELECT nothing_here", ""):
        refused = client.post(path, json={"sql": sql})
        assert (refused.status_code, refused.json()["error"]["code"]) == (400, "query_error")
    answer = client.post(path, json={"sql": "SELECT n FROM counts", "max_rows": 1}).json()
    assert (answer["rows"], answer["truncated"]) == ([[1]], True)
    assert client.get(f"{EPISODES}/{made}").json()["turns"] == 2


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("?limit=0", 400, "limit"),
        ("?stat=live", 400, "takes state"),
        ("/nonsense", 404, "not an episode id"),
        ("/{id}/turns?start=x", 400, "start"),
        ("/{id}/tables", 404, "resume it or fork it"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(console, counter, path, status, said):
    client = console(counter)
    response = client.get(EPISODES + path.format(id=stored(client)))
    assert response.status_code == status and said in response.json()["error"]["message"]
