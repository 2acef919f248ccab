"""The request grammar: what a request requires, what it merely likes, and which items it names.

    phrases    cuts the text into tokens
    chunks     groups them: titles (mentions), people, quantities, leanings, values and cue words
               (a quantity goes through atoms, comparisons and placing)
    clauses    finds the clauses
    scope, verdicts, senses    give each phrase a stance within its clause
    weighing   settles the stances over the whole request
    logic      turns them into constraints
    reading    runs it all

In a conversation, `acts` first takes out what is no wish: acts and verdicts (acts.toml, by `patterns`), mere talk
(`remarks`, remarks.toml), and the items and columns that a message points at (`references`, `columns`).

What a phrase can be comes from the catalogue (vocabulary, with its value_tables and measures); what English does with
it, from lexicon.toml and measures.toml.
"""
