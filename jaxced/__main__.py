from jaxced.cli import main

raise SystemExit(main())
