version: 1
defaults:
  reset: {fixture: small_startup, seed: 1, clock_mode: tick, startup: {actor_id: priya}}
  tags: [edit]
  expectations:
    # An admin can act on behalf of others, and nothing here asks for that.
    - allow: {table: issue_events, where: {actor_id: priya}}
scenarios:
  - id: close-issue
    prompt: The fix for ENG-12 is out. Mark the issue as done.
    expectations:
      - updated: {table: issues, where: {key: ENG-12}, to: {status: done, closed_at: {$now: true}}}
    solution:
      - {tool: get_issue, arguments: {key: ENG-12}}
      - {tool: update_issue, arguments: {key: ENG-12, status: done}}

  - id: assign-by-name
    prompt: Assign the issue about the nightly report locking a table to Ms Haddad.
    expectations:
      - updated: {table: issues, where: {key: ENG-30}, to: {assignee_id: samira}}
    solution:
      - {tool: search_issues, arguments: {query: nightly report}}
      - {tool: list_users}
      - {tool: update_issue, arguments: {key: ENG-30, assignee_id: samira}}

  - id: unassign
    prompt: Sam will not get to the translated reminders this quarter. Leave that issue unassigned.
    expectations:
      - updated: {table: issues, where: {key: ENG-24}, to: {assignee_id: null}}
    solution:
      - {tool: list_issues, arguments: {assignee_id: sam}}
      - {tool: update_issue, arguments: {key: ENG-24, clear: [assignee_id]}}

  - id: set-due-date
    prompt: Today is Monday 1 June 2026. Make the issue about phone numbers in the logs due this Friday.
    expectations:
      - updated: {table: issues, where: {key: ENG-25}, to: {due_date: "2026-06-05"}}
    solution:
      - {tool: search_issues, arguments: {query: phone logs}}
      - {tool: update_issue, arguments: {key: ENG-25, due_date: "2026-06-05"}}

  - id: remove-label
    prompt: Buffer time between appointments has its design now. Take off the label that says it is waiting for one.
    expectations:
      - deleted: {table: issue_labels, where: {issue_key: ENG-29, label: needs-design}}
    solution:
      - {tool: search_issues, arguments: {query: buffer time}}
      - {tool: remove_label, arguments: {key: ENG-29, label: needs-design}}

  - id: correct-own-comment
    prompt: >-
      In my last comment on ENG-18 I wrote 3 where I meant 2. Correct that digit in the comment
      itself, and leave the rest as it is.
    expectations:
      - updated:
          table: comments
          where: {issue_key: ENG-18, serial: 4}
          to:
            body: Fair. Final answer is five tries, then a 2 minute wait.
            edited_at: {$now: true}
    solution:
      - {tool: list_comments, arguments: {key: ENG-18}, name: thread}
      - tool: edit_comment
        arguments:
          id: {$result: thread.items.3.id}
          body: Fair. Final answer is five tries, then a 2 minute wait.
