"""Finding bounds on numeric columns, and sort preferences, in a request.

A bound such as "lighter than 2 kg" passes through four modules:

    amounts       the number or period, with its unit: 2 kg
    comparators   the comparator, and the words around it that may name a column: below
    column_match  the column, and the amount in that column's unit: 2000 in `weight_g`
    bounds        runs the three above, and makes the phrase

`margins` reads how far an amount may be off: "give or take ten years".
`sort_preferences` reads the wordings that give no number: "cheap", "the newest", "low in sugar".
`sort_orders` reads those that ask for an exact order: "price low to high".
"""
