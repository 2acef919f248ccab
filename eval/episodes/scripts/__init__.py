"""What the users `vague`, `paraphrasing`, `fickle` and `impatient` will say, planned with no model.

topics       finds the nouns of a description
thesaurus    other words for topics and labels
phrasebook   the users' sentences
wishes       what can be wished of an item, each wish with its meaning
script       chooses enough wishes to single the target out, and spreads them over the turns
oracle       plays against a script's meanings, which gives the benchmark's ceiling
"""
