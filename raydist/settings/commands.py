"""Which options each command takes."""

_RUN = "models out seed"
_CALLS = "address max_loaded max_calls dry_run"
_ASKING = "temperature top_p max_tokens samples independent fresh max_questions"
_TABLE = "column separator encoding sheet"
_TREE = "include exclude nonspecific"
_WRITER = "topics k implausible writer writer_prompt writer_examples writer_max_tokens"
_SEARCH = "questions answers budget baseline top confirm strategy distance embedder nli"
_CHANGES = "themes trait seek by measure join unpaired explainer judge gold_as"
_GATE = "max_rise max_drop never fail_on fail_above alpha stop_early"
_ORDER = "strong weak order"
_GRADING = "gold_as questions answers stop_early"

OPTIONS = {
    command: " ".join(groups).split()
    for command, groups in {
        "compare": (_RUN, _CALLS, _ASKING, _TABLE, _TREE, _WRITER, _SEARCH, _CHANGES, _GATE),
        "rank": (
            _RUN,
            _CALLS,
            _ASKING,
            _TABLE,
            _TREE,
            _WRITER,
            _SEARCH,
            _ORDER,
            "pairs join fail_above alpha",
        ),
        "complete": (_RUN, _ORDER, _TABLE, "sources"),
        "score": (_RUN, _CALLS, _ASKING, _TABLE, _GRADING),
        "winrate": (_RUN, _CALLS, _ASKING, _TABLE, _GRADING, "judge verdicts"),
        "write": (_RUN, _CALLS, _TABLE, _TREE, _WRITER, "n"),
        "answer": (_RUN, _CALLS, _ASKING.replace("independent", ""), _TABLE, "questions"),
        "questions": (_TABLE, "gold_as"),
        "topics": (_TABLE, _TREE),
    }.items()
}
COMMON_OPTIONS = f"{_RUN} {_CALLS} {_ASKING}".split()
GATE_OPTIONS = _GATE.split()
TABLE_OPTIONS = _TABLE.split()
WRITING_OPTIONS = (
    "k budget baseline top confirm strategy seek writer writer_prompt writer_examples "
    "writer_max_tokens"
).split()
"""The options that do nothing where the questions come from a file."""
TABLES = ("questions", "answers", "verdicts")
"""The options that take one table or several, as files or as data frames."""
MODEL_OPTIONS = ("writer", "judge", "explainer")
"""The options whose value is a model."""
LOGISTICS = {"out", "fail_above", "fresh", *_CALLS.split()}
"""The options that can't change what is measured."""
TRAIT_RULES = ("max_rise", "max_drop", "never", "fail_on")
"""The options that give a gate rules on traits."""
READING_OPTIONS = ("trait", "by", "measure", "explainer", "alpha", *TRAIT_RULES)
"""The options that only read the answers. They leave a run in its folder, which has those."""


def flag(option: str) -> str:
    """An option as it is spelt on the command line."""
    return f"-{option}" if len(option) == 1 else f"--{option.replace('_', '-')}"
