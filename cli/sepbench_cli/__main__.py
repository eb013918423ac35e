from sepbench_cli.main import main

main()
