"""The files that XRT, Vitis and SDAccel write about a run, and the one that tells them to."""
