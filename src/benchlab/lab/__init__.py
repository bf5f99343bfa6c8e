"""The lab: its file, finding and diagnosing targets, leases, and one-off commands."""
