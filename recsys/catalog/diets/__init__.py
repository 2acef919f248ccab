"""Diets and allergies: which items break one, by the catalogue's columns or else by the items' text.

    table    loads diets.toml: the diets, and the words for what each rules out
    columns  finds the column that answers for a diet
    foods    tells foods from other items, which no diet applies to
    match    finds the foods that break a diet

A constraint names a diet by its `value`, as in `title!=nut ingredients`. `grammar.diets` reads diets in a request.
"""
