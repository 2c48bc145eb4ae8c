from radmap_core.cli import main

raise SystemExit(main())
