"""InstructRec (Xu et al., 2025): re-rank ten candidates by a user's instruction.

benchmark   turns a set of instructions into cases
dataset     the types of a set, and the folder format of ours
published   reads the authors' files, with `pickles`
build       makes a set from any data, with `generator` and `prompts`
adverts     picks the advert that is planted among the candidates
"""
