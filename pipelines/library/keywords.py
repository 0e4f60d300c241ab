"""The calls' keywords, for editors. Do not edit: `python -m pipelines.library.signatures` writes it."""

from collections.abc import Iterable
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypedDict


class _InputOptions(TypedDict, total=False):
    input: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    file_type: Literal["dat", "txt", "csv", "tsv", "parquet", "jsonl", "xlsx"] | None
    delimiter: str | None
    encoding: str | None
    sheet: str | None
    header: bool | None
    skip_rows: int | None
    layout: Literal["baskets", "long", "onehot", "categorical"] | None
    basket_column: str | int | Iterable[str | int] | None
    item_column: str | int | Iterable[str | int] | None
    ignore_column: str | int | Iterable[str | int] | None
    item_separator: str | None
    missing: str | Iterable[str] | None
    where: str | Iterable[str] | None
    date_format: str | None
    cut: str | Iterable[str] | None
    quantiles: str | Iterable[str] | None
    exclude_item: str | int | Iterable[str | int] | None
    item_map: Any
    ignore_case: bool | None
    label_column: str | int | None
    value_column: str | int | Iterable[str | int] | None
    segment_column: str | int | Iterable[str | int] | None
    period_column: str | int | None
    period: Literal["day", "week", "month", "quarter", "year"] | None


class _Threshold(TypedDict, total=False):
    min_support: float | Decimal | str | None
    min_count: int | None


class _Selection(TypedDict, total=False):
    target: Literal["all", "closed", "maximal", "generators"] | None
    top_k: int | None
    require_item: str | int | Iterable[str | int] | None
    min_length: int | None
    max_length: int | None
    count_only: bool | None
    max_results: int | None


class _RuleOptions(TypedDict, total=False):
    min_confidence: float | Decimal | str | None
    min_lift: float | Decimal | str | None
    max_consequent_length: int | None
    antecedent: str | int | Iterable[str | int] | None
    consequent: str | int | Iterable[str | int] | None
    consequent_column: str | int | Iterable[str | int] | None
    prune_redundant: bool | None
    max_p_value: float | Decimal | str | None
    measure: (
        Literal[
            "jaccard",
            "cosine",
            "kulczynski",
            "imbalance",
            "certainty",
            "zhang",
            "phi",
            "odds_ratio",
            "chi_squared",
            "p_value",
        ]
        | Iterable[
            Literal[
                "jaccard",
                "cosine",
                "kulczynski",
                "imbalance",
                "certainty",
                "zhang",
                "phi",
                "odds_ratio",
                "chi_squared",
                "p_value",
            ]
        ]
        | None
    )


class _Grouping(TypedDict, total=False):
    groups: int | None
    balance: Literal["cost", "paper"] | None
    memory: int | None


class _OutputOptions(TypedDict, total=False):
    output: str | PathLike[str] | None
    output_format: Literal["parquet", "csv", "jsonl", "fimi"] | None
    overwrite: bool | None


class _Limits(TypedDict, total=False):
    min_support: float | Decimal | str | None
    min_count: int | None
    max_length: int | None
    require_item: str | int | Iterable[str | int] | None
    count_only: bool | None
    max_results: int | None


class MineKeywords(_InputOptions, _Threshold, _Selection, _RuleOptions, _Grouping, _OutputOptions):
    pass


class DeriveKeywords(_RuleOptions, _Limits, _OutputOptions):
    pass


class InputKeywords(_InputOptions):
    pass


class JobKeywords(_InputOptions, _OutputOptions):
    pass
