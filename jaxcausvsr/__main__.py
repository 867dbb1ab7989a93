from jaxcausvsr.cli import main

raise SystemExit(main())
