from rush_agents.cli.main import main

main()
