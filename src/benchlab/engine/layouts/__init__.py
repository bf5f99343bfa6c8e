"""Other code layouts of a side: its programs, linked again with their code in other places."""
