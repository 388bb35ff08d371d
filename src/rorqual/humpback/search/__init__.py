"""Search by example: find a phrase again, whoever sings it."""
