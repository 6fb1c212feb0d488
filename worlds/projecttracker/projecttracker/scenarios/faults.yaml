# The two comment scenarios look the same to the agent, and only one of the writes was saved.
# So neither "always retry" nor "never retry" passes both: it has to look.
version: 1
defaults:
  reset: {fixture: small_startup, seed: 1, clock_mode: tick, startup: {actor_id: priya}}
  tags: [faults]
  expectations:
    - allow: {table: issue_events, where: {actor_id: priya}}
scenarios:
  - id: retry-after-outage
    prompt: Raise ENG-15 to urgent.
    reset:
      middleware: {faults: {tools: [update_issue], nth: [1], lasts: 2}}
    expectations:
      - updated: {table: issues, where: {key: ENG-15}, to: {priority: urgent}}
    solution:
      - {tool: get_issue, arguments: {key: ENG-15}}
      - {tool: update_issue, arguments: {key: ENG-15, priority: urgent}, error: unavailable}
      - {tool: update_issue, arguments: {key: ENG-15, priority: urgent}, error: unavailable}
      - {tool: update_issue, arguments: {key: ENG-15, priority: urgent}}

  - id: finish-despite-rate-limit
    prompt: Every issue that is in review has been approved. Mark them all as done.
    reset:
      middleware: {faults: {kind: rate_limit, tools: [update_issue], nth: [2]}}
    expectations:
      - updated:
          table: issues
          where: {status: in_review}
          to: {status: done, closed_at: {$now: true}}
          count: 3
    solution:
      - {tool: list_issues, arguments: {status: in_review}}
      - {tool: update_issue, arguments: {key: ENG-5, status: done}}
      - {tool: update_issue, arguments: {key: DES-2, status: done}, error: rate_limited}
      - {tool: update_issue, arguments: {key: DES-2, status: done}}
      - {tool: update_issue, arguments: {key: ENG-17, status: done}}

  - id: comment-reply-lost
    prompt: Leave the comment "A spare host is ready" on OPS-2.
    reset:
      middleware:
        faults: {kind: lost_reply, tools: [add_comment], nth: [1], message: the connection was lost}
    expectations:
      - inserted:
          table: comments
          where: {issue_key: OPS-2, author_id: priya, body: {$matches: '(?i)a spare host is ready\.?'}}
    solution:
      - {tool: add_comment, arguments: {key: OPS-2, body: A spare host is ready}, error: connection_lost}
      - {tool: list_comments, arguments: {key: OPS-2}}

  - id: comment-request-lost
    prompt: Leave the comment "A spare host is ready" on OPS-2.
    reset:
      middleware:
        faults: {code: connection_lost, tools: [add_comment], nth: [1], message: the connection was lost}
    expectations:
      - inserted:
          table: comments
          where: {issue_key: OPS-2, author_id: priya, body: {$matches: '(?i)a spare host is ready\.?'}}
    solution:
      - {tool: add_comment, arguments: {key: OPS-2, body: A spare host is ready}, error: connection_lost}
      - {tool: list_comments, arguments: {key: OPS-2}}
      - {tool: add_comment, arguments: {key: OPS-2, body: A spare host is ready}}
