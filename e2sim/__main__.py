from e2sim.cli import main

main()
