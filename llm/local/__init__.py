"""A chat model that runs in this process, on transformers.

- `chat`: `LocalChatModel`, the LangChain model.
- `backend`: the backend that `Model` calls, which also ranks options by likelihood.
- `template`: from messages to tokens.
- `decoding`, `grammar`: the generation loop, and the grammars that constrain it.
- `likelihood`: log-likelihoods of many continuations of one prompt.
- `baseline_cache`: the likelihoods of options after prompts that describe no user.
"""
