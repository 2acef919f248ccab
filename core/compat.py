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

RENAMED: dict[str, dict[str, str]] = {
    "recgraph.graphs.blocks.asking": {
        "ANY_PHRASES": "OPTIONAL_PHRASES",
        "ask": "generate_structured",
        "form": "build_reply_schema",
        "write": "generate_text",
    },
    "recgraph.graphs.blocks.bus": {
        "Facts": "PromptSections",
        "PLATFORM_LIST": "DEFAULT_CANDIDATE_COUNT",
        "about_user": "describe_user",
        "by_ranker": "sort_by_ranker",
        "by_title": "index_by_title",
        "described": "describe_candidates",
        "joined": "merge_unique",
        "latest": "get_recent_likes",
        "liking": "describe_likes",
        "opening_list": "get_initial_candidates",
        "platform_list": "get_platform_candidates",
        "prompt": "build_prompt",
        "ranked": "rerank_with_llm",
        "titles": "get_titles",
        "topped_up": "backfill_candidates",
        "wishes": "describe_request",
    },
    "recgraph.graphs.blocks.lessons": {
        "Learning": "LearningOptions",
        "Replay": "LessonInput",
        "Taught": "LessonOutput",
        "begin_lesson": "start_lesson_graph",
        "data_mark": "data_fingerprint",
        "file_of": "open_lesson_store",
        "learned": "load_lesson_store",
        "versions": "load_profile_versions",
    },
    "recgraph.graphs.blocks.loop": {
        "Call": "PlannedCall",
        "LoopState": "ToolLoopState",
        "Result": "ToolResult",
        "Turn": "ToolRound",
        "add_loop": "add_tool_loop",
        "has_calls": "has_pending_calls",
        "made": "get_past_calls",
        "make_calls": "execute_calls",
        "numbered": "assign_call_ids",
        "scratchpad": "format_scratchpad",
    },
    "recgraph.graphs.blocks.planning": {
        "branch": "plan_alternative_call",
        "explore": "run_react_loop",
        "is_spent": "has_reached_step_limit",
        "on_path": "assign_path",
        "paths": "count_paths",
        "plan_first": "plan_all_calls",
        "react": "plan_next_call",
        "tools_node": "make_tools_node",
        "use_tools": "run_tools",
    },
    "recgraph.graphs.blocks.revising": {
        "RevisingState": "RetryState",
        "add_retry": "add_retry_loop",
        "judged": "record_attempt",
        "objection": "ask_critic",
        "unmet_items": "sample_negative_items",
    },
    "recgraph.graphs.blocks.talking": {
        "INTRODUCE": "INTRODUCTION_PROMPT",
        "TURNS": "TURNS_PER_LIST",
        "asks": "has_question",
        "dialogue": "build_dialogue_sections",
        "introduce": "introduce_list",
        "introduction": "generate_introduction",
        "keeping": "update_method_state",
        "list_is_due": "is_list_due",
        "main_amounts": "price_and_year_columns",
        "remark": "generate_message",
        "settled": "constrained_columns",
        "still_open": "filter_open_columns",
    },
    "recgraph.graphs.blocks.wiring": {
        "Builder": "MethodBuilder",
        "begin": "start_agent_graph",
        "finish": "compile_method",
        "in_sequence": "start_pipeline_graph",
        "nothing_tried": "reset_agent_state",
        "open_bus": "load_candidates",
    },
}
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
