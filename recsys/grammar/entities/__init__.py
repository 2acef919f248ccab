"""Finding what a request names in the catalogue.

titles  items, by their titles: "something like the matrix"
people  people, by full name or surname: "directed by spielberg"
values  column values and stock: "comedies", "size M", "in stock"
"""
