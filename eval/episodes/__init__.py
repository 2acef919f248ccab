"""Episodes, in which a recommender and a simulated user take turns.

episode        the turn-taking loop
recommenders   wraps a method as an episode's recommender
facts          what a user remembers of the item that they want
templates      words those facts without a model
scripts/       plans what a vague, paraphrasing, fickle or impatient user says, and has the oracle
users/         the conversational simulators
dialogues      plays a case of the `dialogue` benchmark
"""
