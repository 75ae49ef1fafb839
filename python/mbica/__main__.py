from ._cli.parser import main

raise SystemExit(main())
