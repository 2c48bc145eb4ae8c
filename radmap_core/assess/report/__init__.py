"""A survey taken all the way: maps, zones, hot spots, and one page that tells what they show."""
