"""From map to decision: validation, comparison, zones, hot spots, plans and the report."""
