"""The options that say where the baskets are, and how to read them."""

from dataclasses import dataclass

from transforms import option_types as types
from transforms.errors import UserError
from transforms.option_types import Options, one_of, option


@dataclass(frozen=True, kw_only=True)
class InputOptions(Options):
    """Input"""

    input: tuple[str, ...] = option(
        (), types.path, "PATH", "A file, folder or glob, local or gs://. Repeat it for more.", repeatable=True
    )
    layout: str | None = option(None, one_of("baskets"), "NAME", "baskets: one basket a row.")
    file_type: str | None = option(
        None,
        one_of("dat", "txt", "csv", "tsv"),
        "TYPE",
        "How to read files whose extension does not say.",
    )
    delimiter: str | None = option(
        None, types.delimiter, "CHAR", "The character between items, or tab or space. Default: blanks."
    )
    encoding: str = option("utf-8", types.encoding, "NAME", "The text encoding, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.input:
            raise UserError("--input is required: name a file, a folder or a glob.")
