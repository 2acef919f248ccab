"""The modules and names that the first release's guides taught, as aliases of today's.

`recgraph.graphs` and `recgraph.recsys` call `install_aliases`, so that `from recgraph.graphs.run import step` works
with no file of that name. New code imports from `recgraph.extend`.

What lies in higher layers is named in strings, and imported only when a program asks for an old module.
"""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED_MODULES = {
    "recgraph.graphs.blocks.asking": "recgraph.graphs.blocks.structured_output",
    "recgraph.graphs.blocks.bus": "recgraph.graphs.blocks.candidates",
    "recgraph.graphs.blocks.lessons": "recgraph.graphs.blocks.experience_replay",
    "recgraph.graphs.blocks.lookups": "recgraph.graphs.blocks.toolbox",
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
    "recgraph.graphs.blocks.lookups": {
        "details": "details_tool",
        "fans": "fans_tool",
        "history": "history_tool",
        "known_items": "get_askable_items",
        "leading": "get_leading_candidates",
        "listing": "list_titles",
        "search": "search_tool",
        "tastes": "tastes_tool",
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
"""By old module, each name that its replacement lacks, with the name that it has there."""


@dataclass(frozen=True)
class Tool:
    """`planning.Tool`: a tool that is no LangChain tool, and is named by its key in a dictionary."""

    about: str
    use: Callable[[Any, Any, str], tuple[str, dict[str, Any]]]
    """Given the state, the run and the model's input, it returns what the model is told and a state update."""
    takes: type[str] | tuple[str, ...] | None = None


def _convert_tool(name: str, tool: Any) -> Any:
    """Return a dictionary's entry as a LangChain tool of that name. Those of `lookups` are such already, or None."""
    if not isinstance(tool, Tool):
        return tool and tool.model_copy(update={"name": name})

    def call(text: str = "", *, state: Any, run: Any) -> tuple[str, Any]:
        observation, update = tool.use(state, run, text)
        return observation, pkgutil.resolve_name("langgraph.types:Command")(update=update)

    make_planner_tool = pkgutil.resolve_name("recgraph.tools.base:make_planner_tool")
    return make_planner_tool(name, tool.about, call, takes=tool.takes, reads=["state", "run"])


def _convert_tools(tools: Mapping[str, Any]) -> list[Any]:
    return [_convert_tool(name, tool) for name, tool in tools.items()]


def _accept_tool_dictionary(planner: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(planner)

    @wraps(planner)
    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.arguments["tools"] = _convert_tools(bound.arguments["tools"])
        return planner(*bound.args, **bound.kwargs)

    return call


def _make_tools_node(toolbox: Callable[[Any, Any], Mapping[str, Any]]) -> Any:
    make_tools_node = pkgutil.resolve_name("recgraph.graphs.blocks.tool_calls:make_tools_node")
    return make_tools_node(lambda state, run: _convert_tools(toolbox(state, run)))


def _adapt_planning(names: dict[str, Any]) -> None:
    """The old planners took a dictionary of `Tool`s, where today's take a list of LangChain tools."""
    names.update(Tool=Tool, Tools=Mapping[str, Tool], tools_node=_make_tools_node)
    for planner in ("plan_first", "react", "branch", "explore", "use_tools"):
        names[planner] = _accept_tool_dictionary(names[planner])


class _AliasImporter(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED_MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        replacement = vars(import_module(MOVED_MODULES[module.__name__]))
        names = {name: value for name, value in replacement.items() if not name.startswith("_")}
        for old_name, new_name in RENAMED.get(module.__name__, {}).items():
            names[old_name] = replacement[new_name]
        if module.__name__ == "recgraph.graphs.blocks.planning":
            _adapt_planning(names)
        vars(module).update(names)


_IMPORTER = _AliasImporter()


def install_aliases() -> None:
    """Make the old module paths importable. Calling it again changes nothing."""
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.append(_IMPORTER)
