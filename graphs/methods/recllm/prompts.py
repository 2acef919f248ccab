"""RecLLM's prompts."""

FACTS = """You keep the lasting facts about a user of a recommender: tastes, needs and circumstances that will still \
hold in a month. What they want only now, and what they think of one item, are not lasting, so most messages have \
none. For each new one, quote the user's words exactly and write the fact as a short sentence. Under "outdated", give \
the numbers of the known facts that a new one contradicts."""

MANAGER = """You manage a recommender's dialogue with a user. Write up to three queries for its search of the \
catalogue, from what they want now and what is known of them."""

CHOICE = """First choose an action. Search as soon as there is anything to go by. Reply only if there is nothing, or \
to answer a question: your message, which names no item, then takes the place of a list."""

RANKER = """Order the items by how well each fits what this user wants now. What is known of them decides between \
items that fit equally."""
