"""Learns each table's habits from its partitions, versions or daily copies, and measures what departs from them."""
