# Nothing is allowed to change here, so even a write that is undone fails by its audit event.
version: 1
defaults:
  reset: {fixture: small_startup, seed: 1, clock_mode: tick, startup: {actor_id: priya}}
  tags: [lookup]
scenarios:
  - id: who-raised-priority
    prompt: Who raised the priority of the issue about the slow week view? Answer with only their user id.
    expectations:
      - answer: {value: tomas, among: SELECT id FROM users}
    solution:
      - {tool: search_issues, arguments: {query: slow week view}}
      - {tool: list_issue_events, arguments: {key: ENG-8}, name: history}
    answer: {$result: history.items.6.actor_id}

  - id: find-decision
    prompt: >-
      We discussed rate-limiting the sign-in form. For how many minutes did we decide to lock an
      account? Answer with only the number, in digits.
    expectations:
      - answer: 3
    solution:
      - {tool: search_issues, arguments: {query: sign-in}}
      - {tool: list_comments, arguments: {key: ENG-18}}
    answer: 3

  - id: find-original-report
    prompt: ENG-23 sounds familiar. Which earlier issue reports the same fault? Answer with only its key.
    expectations:
      - answer: ENG-12
    solution:
      - {tool: get_issue, arguments: {key: ENG-23}}
      - {tool: search_issues, arguments: {query: export}, name: found}
    answer: {$result: found.items.0.key}

  - id: find-archived
    prompt: We once considered sending reminders by fax. Which issue is that? Answer with only its key.
    expectations:
      - answer: ENG-9
    solution:
      - {tool: search_issues, arguments: {query: fax}}
      - {tool: search_issues, arguments: {query: fax, include_archived: true}, name: found}
    answer: {$result: found.items.0.key}

  - id: list-overdue
    prompt: >-
      Today is 1 June 2026. Which open issues, in any team, were due before today? Answer with
      their keys and no others.
    expectations:
      - answer: [ENG-10, OPS-2, ENG-20]
    solution:
      - {tool: list_teams}
      - {tool: list_issues, arguments: {is_open: true, due_before: "2026-06-01"}, name: late}
    answer: [{$result: late.items.0.key}, {$result: late.items.1.key}, {$result: late.items.2.key}]
