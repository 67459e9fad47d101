"""Which member cluster is to run a Job."""
