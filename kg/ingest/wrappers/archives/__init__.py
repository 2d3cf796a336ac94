"""Read zip and tar archives, member by member."""
