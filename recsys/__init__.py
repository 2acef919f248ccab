"""Catalogues, filters, search and rankers. Nothing here knows LangChain."""

from ..core.compat import install_aliases

install_aliases()
