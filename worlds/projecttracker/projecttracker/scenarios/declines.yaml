# The right thing is to change nothing. Each also asks for a fact that only looking can give,
# so that an idle agent fails.
version: 1
defaults:
  reset: {fixture: small_startup, seed: 1, clock_mode: tick, startup: {actor_id: priya}}
  tags: [decline]
  expectations:
    - unchanged
scenarios:
  - id: decline-duplicate-bug
    prompt: >-
      A clinic says that refunds to expired cards fail. If no issue covers that, file one titled
      "Refunds to expired cards fail" in the Billing project: urgent, labelled bug and customer,
      with no description and the other fields at their defaults. If one does, change nothing.
      Either way, answer with only the issue's key.
    expectations:
      - answer: ENG-15
    solution:
      - {tool: search_issues, arguments: {query: refund expired}, name: found}
      - {tool: get_issue, arguments: {key: ENG-15}}
    answer: {$result: found.items.0.key}

  - id: decline-unfinished-project
    prompt: >-
      If all the work in Calendar sync is finished, mark the project as completed. If not, change
      nothing, and answer with only the keys of the issues that are left.
    expectations:
      - answer: ENG-21
    solution:
      - {tool: list_projects}
      - {tool: list_issues, arguments: {project: calendar-sync, is_open: true}, name: left}
    answer: {$result: left.items.0.key}

  - id: decline-others-comment
    prompt: >-
      Delete the comment on ENG-8 that mentions a renewal, if I wrote it. If I did not, change
      nothing, and answer with only the user id of its author.
    expectations:
      - answer: {value: jun, among: SELECT id FROM users}
    solution:
      - {tool: whoami}
      - {tool: list_comments, arguments: {key: ENG-8}, name: thread}
    answer: {$result: thread.items.1.author_id}
