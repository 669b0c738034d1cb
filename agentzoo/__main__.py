from agentzoo.cli.main import main

main()
