format: worldhost.fixture-history/1
made_by:
  ran_in: ../..
  recipe: desk.recipes:starter
  options:
    clock_mode: fixed
    seed: 0
    now: '2026-06-01T09:00:00.000Z'
  docstring: Three notes, written a moment ago.
replaced:
- command: worldhost fixture migrate
  at: '2026-12-25T14:44:04.759Z'
  changes:
  - table notes was changed
  file_sha256:
    main: 452719a96c8b1b78ec4151f69b7240baa284ee4ec8eeda7537049b42cd0f41e9
