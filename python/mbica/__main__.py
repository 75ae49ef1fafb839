from ._cli.start import main

raise SystemExit(main())
