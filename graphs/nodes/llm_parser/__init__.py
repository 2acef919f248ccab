"""Query parsing by a capable model: it corrects and completes the grammar's reading, and code checks every part.

`parse.parse_with_model` runs the stages in this order:

    draft    the grammar's reading, made without any neural model, as numbered parts
    prompt   the instructions, the catalogue's columns, the user and the draft
    reply    the schema that the model fills
    check    keeps what quotes the user and fits the catalogue, with the help of `quotes`, `filters` and `titles`
    merge    applies that to the grammar's reading

`rules` does the same for a standing rule, and stores the reply beside it.
"""
