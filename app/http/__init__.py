"""What every route shares: the guard, errors, paging and large bodies."""
