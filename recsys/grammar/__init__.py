"""The request grammar: a rule-based parser from an English request to constraints and preferences.

`parse.parse_request` runs the stages in this order:

    diets               takes out diets and allergies, as constraints: "I'm allergic to nuts"
    phrases             cuts the text into tokens, and defines the phrases that they are grouped into
    chunks              groups the tokens: cue words, moods, and what these two packages find
        entities        titles, ids, people, column values, grades ("PG or below") and references to the history
        quantities      bounds ("under $25"), dates ("since June"), sort preferences ("cheap") and orders ("a-z")
    lists               joins a cue to its list, in brackets or on the next lines: "avoid:"
    clauses             splits the phrases into clauses
    hesitations         makes filler of what only says how sure the user is: "I suppose"
    negation_scope      gives each phrase a stance, by the cues before it: "no horror"
    trailing_sentiment  revises it by a judgement that follows: "horror is out"
    word_senses         revises it where a word is used but not asked for: "a war against machines"
    revisions           drops a wish that is quoted and then changed: "I said comedy, but now action"
    remarks             has a model revise it where the words around a mention were not parsed
    refusals            groups what is rejected into `noun_phrases`: "no comedies from the 90s" is one
    resolve             reconciles the stances over the whole request
    constraints         turns the required terms into constraints
    refusal_constraints does so for the refusals
    free_text           turns the remaining words into a search query, its wording and texts to avoid
        circumstances   tells the words about the item from those about the user
    unread              finds the times and people that are described, and can't be worked out

`ignore` then removes the parts of a parsed request that its user has struck out.

What a phrase can mean comes from the catalogue, through `vocabulary`, which holds the `value_aliases`,
the numeric columns of `units`, the `time_columns` and the ordered columns of `scales`. The English
words are in lexicon.toml and measures.toml, which `lexicon` loads. In a conversation,
`recsys.dialogue` reads a message first, and passes on the part that is a request.

Words used throughout:

    position  the index of a token. A span runs from `first` or `start` up to, but not including, `end`
    cue       a word or phrase that says how to take its neighbours: "no", "maybe", "similar to"
    term      a phrase that says something of the items: a value, a person, a quantity, a mood
    stance    the user's attitude to a phrase: required, liked, rejected and so on
    facet     a column with a small, closed set of values, such as genres
"""
