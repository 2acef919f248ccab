"""The import paths that the guides of release 1 taught, as aliases of today's.

`recgraph.graphs` and `recgraph.recsys` call `install_aliases`, so that `from recgraph.graphs.run import step` works
with no file of that name. New code imports from `recgraph.extend`.
"""

import pkgutil
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED_MODULES = {
    "recgraph.graphs.blocks.asking": "recgraph.graphs.blocks.structured_output",
    "recgraph.graphs.blocks.bus": "recgraph.graphs.blocks.candidates",
    "recgraph.graphs.blocks.lessons": "recgraph.graphs.blocks.experience_replay",
    "recgraph.graphs.blocks.loop": "recgraph.graphs.blocks.tool_loop",
    "recgraph.graphs.blocks.planning": "recgraph.graphs.blocks.planners",
    "recgraph.graphs.blocks.revising": "recgraph.graphs.blocks.reflection",
    "recgraph.graphs.blocks.talking": "recgraph.graphs.conversation.shared",
    "recgraph.graphs.blocks.wiring": "recgraph.graphs.blocks.builder",
    "recgraph.graphs.run": "recgraph.graphs.runtime.run",
    "recgraph.recsys.model_settings": "recgraph.core.options",
}
"""Each old module offers the names of the module that replaced it."""

RENAMED: dict[str, dict[str, str]] = {}
"""By old module, the names that its replacement lacks: a new name there, or `module:name` elsewhere."""


class _AliasImporter(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED_MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        replacement = MOVED_MODULES[module.__name__]
        current: dict[str, Any] = vars(pkgutil.resolve_name(f"{replacement}:"))
        vars(module).update({name: value for name, value in current.items() if not name.startswith("_")})
        for old_name, new_name in RENAMED.get(module.__name__, {}).items():
            address = new_name if ":" in new_name else f"{replacement}:{new_name}"
            setattr(module, old_name, pkgutil.resolve_name(address))


_IMPORTER = _AliasImporter()


def install_aliases() -> None:
    """Make the old module paths importable. Calling it again changes nothing."""
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.append(_IMPORTER)
