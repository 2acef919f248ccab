"""Requests in other languages than English, which are served by meaning.

languages  loads languages.toml: each language's name, script, negators and conjunctions
detect     tells a request's language, by wordfreq's tables
negation   splits a request into what is wanted and what is refused
values     matches words to the catalogue's values and to diets, by meaning
parse      builds the parsed request from those, and says what could not be read
engine     the view of an engine that searches with the multilingual encoder
"""
