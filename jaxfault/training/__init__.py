"""Transfer schemes as data, and the one trainer."""
