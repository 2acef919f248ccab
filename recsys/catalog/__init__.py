"""Items, interactions and filters, addressed by row number.

- `catalog`: the items, their typed columns, and the mapping between ids and rows.
- `interactions`: users' events, as histories and as a matrix of likes.
- `filters`: constraints, and the items that meet them.
- `variants`, `variant_filters`: the sizes and colours of one item, and the constraints that they meet.
- `item_view`: the catalogue together with the external items of one request.
- `facets`: items' facet values as vectors.
- `item_reference`: how a user's file names an item.
"""
