"""The files that each case executes, loads and reads, and what follows from them."""
