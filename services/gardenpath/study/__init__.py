"""From a study file, through the services, to a report."""
