"""All that a method, tool, ranker or benchmark of your own needs. These names keep working in later releases."""

from ..core.options import ModelSettings
from ..eval.benchmarks.custom import build_benchmark
from ..eval.benchmarks.registry import register_benchmark
from ..eval.spec.cases import Case
from ..graphs.blocks.builder import AgentState, compile_method, start_agent_graph, start_pipeline_graph
from ..graphs.blocks.candidates import backfill_candidates, describe_user, get_titles, rerank_with_llm
from ..graphs.blocks.experience_replay import (
    LearningOptions,
    LessonState,
    load_lesson_store,
    load_profile_versions,
    start_lesson_graph,
)
from ..graphs.blocks.planners import plan_all_calls, plan_alternative_call, plan_next_call, run_react_loop
from ..graphs.blocks.ranker_graph import build_ranker_graph
from ..graphs.blocks.reflection import add_retry_loop, ask_critic, record_attempt, sample_negative_items
from ..graphs.blocks.structured_output import generate_structured, generate_text
from ..graphs.blocks.tool_calls import make_tools_node
from ..graphs.blocks.tool_loop import add_tool_loop, execute_calls, format_scratchpad
from ..graphs.blocks.toolbox import details_tool, fans_tool, history_tool, search_tool, tastes_tool
from ..graphs.conversation.shared import build_dialogue_sections, introduce_list, is_list_due, update_method_state
from ..graphs.conversation.state import TurnState
from ..graphs.conversation.turn import turn_graph
from ..graphs.registry import register_method
from ..graphs.roles import assign_roles
from ..graphs.runtime.run import Run, step
from ..graphs.state import State
from ..recsys.rankers.custom import TrainableRanker
from ..tools.base import set_candidates

__all__ = [
    "AgentState",
    "Case",
    "LearningOptions",
    "LessonState",
    "ModelSettings",
    "Run",
    "State",
    "TrainableRanker",
    "TurnState",
    "add_retry_loop",
    "add_tool_loop",
    "ask_critic",
    "assign_roles",
    "backfill_candidates",
    "build_benchmark",
    "build_dialogue_sections",
    "build_ranker_graph",
    "compile_method",
    "describe_user",
    "details_tool",
    "execute_calls",
    "fans_tool",
    "format_scratchpad",
    "generate_structured",
    "generate_text",
    "get_titles",
    "history_tool",
    "introduce_list",
    "is_list_due",
    "load_lesson_store",
    "load_profile_versions",
    "make_tools_node",
    "plan_all_calls",
    "plan_alternative_call",
    "plan_next_call",
    "record_attempt",
    "register_benchmark",
    "register_method",
    "rerank_with_llm",
    "run_react_loop",
    "sample_negative_items",
    "search_tool",
    "set_candidates",
    "start_agent_graph",
    "start_lesson_graph",
    "start_pipeline_graph",
    "step",
    "tastes_tool",
    "turn_graph",
    "update_method_state",
]
