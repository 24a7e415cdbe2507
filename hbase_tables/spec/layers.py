"""Lays one spec over another: maps merge, lists replace, and null removes."""

from typing import Any

SPLIT_FORMS = {
    **dict.fromkeys(("algorithm", "regions", "expected_size", "first", "last"), "algorithm"),
    **{form: form for form in ("keys", "file", "range", "salt_buckets")},
}


def split_forms(split: dict[str, Any]) -> set[str]:
    return {SPLIT_FORMS[key] for key, value in split.items() if key in SPLIT_FORMS and value is not None}


def merge(lower: Any, upper: Any) -> Any:
    """A null stays in the result, so that it also hides the layers that go below later."""
    if not isinstance(lower, dict) or not isinstance(upper, dict):
        return upper
    # The upper layer's keys carry its positions, in the lower layer's order.
    keys = {key: key for key in lower} | {key: key for key in upper}
    return {key: merge(lower.get(key), upper[key]) if key in upper else lower[key] for key in keys.values()}


def merge_declarations(lower: dict[Any, Any], upper: dict[Any, Any]) -> dict[Any, Any]:
    """As `merge`, where another form of `split` replaces the lower one."""
    below, above = lower.get("split"), upper.get("split")
    if isinstance(below, dict) and isinstance(above, dict):
        sizes = ("regions", "expected_size")
        if split_forms(below) and split_forms(above) - split_forms(below):
            lower = {**lower, "split": None}
        elif any(above.get(key) is not None for key in sizes):
            lower = {**lower, "split": {key: value for key, value in below.items() if key not in sizes}}
    merged: dict[Any, Any] = merge(lower, upper)
    return merged
