from worldhost.cli.main import main

raise SystemExit(main())
