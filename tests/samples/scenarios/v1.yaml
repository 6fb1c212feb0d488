version: 1
defaults:
  system: You work in a library.
  reset: {fixture: v1}
  tags: [desk]
scenarios:
  - id: lend
    prompt: Lend ${title}, and charge 2.50.
    variants:
      cases: [{book: 1, title: Emma}, {book: 2, title: Germinal}]
    expectations:
      - updated:
          table: books
          where: {id: "${book}"}
          to: {loan: {$matches: "[0-9a-f-]{36}"}}
      - inserted: {table: fees, world: ledger, where: {amount: 2.5}}
      - called: charge
    solution:
      - {tool: lend, arguments: {id: "${book}"}}
      - {tool: charge, arguments: {amount: 2.5}}
