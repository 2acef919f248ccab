"""Loaders of public data sets, and the demo.

- `demo`: the built-in films, with synthetic ratings.
- `movielens`: MovieLens 100K, 1M and Latest, and their download.
- `amazon`: Amazon reviews of 2018 and 2023.
- `recbole`: RecBole's atomic files.
- `d3`, `d3_prepare`, `d3_rows`: read and write the splits of the D3 and IGD papers.
"""
