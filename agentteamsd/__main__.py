from agentteamsd.daemon.main import main

main()
