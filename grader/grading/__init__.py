"""Grade and store submissions: `service` for one, `batch` for a class, `manual` for staff."""
