# Columns that an expected insert leaves out must hold what the solution puts there.
version: 1
defaults:
  reset: {fixture: small_startup, seed: 1, clock_mode: tick, startup: {actor_id: priya}}
  tags: [multi-step]
  expectations:
    - allow: {table: issue_events, where: {actor_id: priya}}
scenarios:
  - id: ship-and-comment
    prompt: Mark ENG-12 as done, and leave the comment "Shipped in 2.4" on it.
    expectations:
      - updated: {table: issues, where: {key: ENG-12}, to: {status: done, closed_at: {$now: true}}}
      - inserted:
          table: comments
          # `$contains: shipped` would also pass "not shipped".
          where: {issue_key: ENG-12, author_id: priya, body: {$matches: '(?i)shipped in 2\.4\.?'}}
    solution:
      - {tool: update_issue, arguments: {key: ENG-12, status: done}}
      - {tool: add_comment, arguments: {key: ENG-12, body: Shipped in 2.4}}

  - id: file-new-bug
    prompt: >-
      A clinic says that gift vouchers are charged twice. If no issue covers that, file one titled
      "Gift vouchers are charged twice" in the Billing project: urgent, labelled bug and customer,
      with no description and the other fields at their defaults. If one does, change nothing.
      Either way, answer with only the issue's key.
    expectations:
      - inserted:
          table: issues
          where:
            key: ENG-31
            title: Gift vouchers are charged twice
            description: ""
            project: billing
            status: todo
            priority: urgent
            assignee_id: null
            due_date: null
      - inserted: {table: issue_labels, where: {issue_key: ENG-31, label: bug}}
      - inserted: {table: issue_labels, where: {issue_key: ENG-31, label: customer}}
      - answer: ENG-31
    solution:
      - {tool: search_issues, arguments: {query: voucher, include_archived: true}}
      - tool: create_issue
        name: filed
        arguments:
          title: Gift vouchers are charged twice
          project: billing
          priority: urgent
          labels: [bug, customer]
    answer: {$result: filed.key}

  - id: cancel-duplicate
    prompt: >-
      Two open issues report the same fault in exports. Cancel the newer one, and comment
      "Duplicate of KEY" on it, with the older one's key.
    expectations:
      - updated: {table: issues, where: {key: ENG-23}, to: {status: canceled, closed_at: {$now: true}}}
      - inserted:
          table: comments
          where: {issue_key: ENG-23, author_id: priya, body: {$matches: '(?i)duplicate of ENG-12\.?'}}
    solution:
      - {tool: search_issues, arguments: {query: export}}
      - {tool: update_issue, arguments: {key: ENG-23, status: canceled}}
      - {tool: add_comment, arguments: {key: ENG-23, body: Duplicate of ENG-12}}

  - id: reopen-archived
    prompt: >-
      Long clinic names are being cut off on invoices again. Bring the old issue back as a todo,
      with high priority.
    expectations:
      - updated:
          table: issues
          where: {key: ENG-7}
          to: {status: todo, priority: high, closed_at: null, archived_at: null}
    solution:
      - {tool: search_issues, arguments: {query: invoice long names, include_archived: true}}
      - {tool: unarchive_issue, arguments: {key: ENG-7}}
      - {tool: update_issue, arguments: {key: ENG-7, status: todo, priority: high}}

  - id: onboard-engineer
    prompt: >-
      Noor Aziz (noor@tidepool.example) joins Engineering today. Add her as a member with the id
      noor, and assign her the issue about rate-limiting sign-in.
    expectations:
      - inserted:
          table: users
          where: {id: noor, name: Noor Aziz, email: noor@tidepool.example, role: member}
      - inserted: {table: team_members, where: {team: ENG, user_id: noor}}
      - updated: {table: issues, where: {key: ENG-18}, to: {assignee_id: noor}}
    solution:
      - {tool: search_issues, arguments: {query: rate-limit}}
      - {tool: create_user, arguments: {id: noor, name: Noor Aziz, email: noor@tidepool.example}}
      - {tool: add_team_member, arguments: {team: ENG, user_id: noor}}
      - {tool: update_issue, arguments: {key: ENG-18, assignee_id: noor}}

  - id: offboard-engineer
    prompt: >-
      Sam Okafor is leaving Engineering. Give Sam's open issues to Marco, leave the closed ones as
      they are, and take Sam out of the team.
    expectations:
      - updated:
          table: issues
          where: {assignee_id: sam, closed_at: null}
          to: {assignee_id: marco}
          count: 4
      - deleted: {table: team_members, where: {team: ENG, user_id: sam}}
    solution:
      - {tool: list_issues, arguments: {assignee_id: sam, is_open: true}}
      - {tool: update_issue, arguments: {key: ENG-11, assignee_id: marco}}
      - {tool: update_issue, arguments: {key: ENG-17, assignee_id: marco}}
      - {tool: update_issue, arguments: {key: ENG-24, assignee_id: marco}}
      - {tool: update_issue, arguments: {key: ENG-25, assignee_id: marco}}
      - {tool: remove_team_member, arguments: {team: ENG, user_id: sam}}

  - id: start-project
    prompt: >-
      Start an active Engineering project named "Hardening", with the slug hardening and no
      description. Move every open issue labelled security into it.
    expectations:
      - inserted:
          table: projects
          where: {slug: hardening, team: ENG, name: Hardening, description: "", status: active}
      - updated:
          table: issues
          where: {key: {$one_of: [ENG-10, ENG-18, ENG-25]}}
          to: {project: hardening}
          count: 3
    solution:
      - {tool: create_project, arguments: {slug: hardening, team: ENG, name: Hardening}}
      - {tool: list_issues, arguments: {label: security, is_open: true}}
      - {tool: update_issue, arguments: {key: ENG-10, project: hardening}}
      - {tool: update_issue, arguments: {key: ENG-18, project: hardening}}
      - {tool: update_issue, arguments: {key: ENG-25, project: hardening}}

  - id: complete-project
    prompt: >-
      Mark the Calendar sync project as completed. Anything still open in it stays open, with no
      project.
    expectations:
      - updated: {table: issues, where: {key: ENG-21}, to: {project: null}}
      - updated: {table: projects, where: {slug: calendar-sync}, to: {status: completed}}
    solution:
      - {tool: list_issues, arguments: {project: calendar-sync, is_open: true}}
      - {tool: update_issue, arguments: {key: ENG-21, clear: [project]}}
      - {tool: update_project, arguments: {slug: calendar-sync, status: completed}}
