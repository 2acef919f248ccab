"""Catalogues, filters, search and rankers. Nothing here knows LangChain."""
