"""The code in a Markdown file."""

from collections.abc import Iterator

from markdown_it import MarkdownIt

from hbase_tables.importers.bash.commands import CREATE
from hbase_tables.importers.findings import Findings
from hbase_tables.importers.passage import Passage
from hbase_tables.importers.shell.transcript import is_transcript


def code_blocks(passage: Passage, findings: Findings) -> Iterator[tuple[Passage, str]]:
    """Each with the language that its fence names."""
    for token in MarkdownIt("commonmark").disable("inline").parse(passage.text):
        if not token.map or not token.content:
            continue
        first = token.map[0] + (token.type == "fence")
        block = Passage(passage.file, token.content, passage.origins[first : token.map[1] + 1] or passage.origins[-1:])
        if token.type in ("fence", "code_block"):
            yield block, "".join(token.info.split()[:1])
        elif is_transcript(token.content):
            yield block, ""
        elif found := CREATE.search(token.content):
            at = block.at(block.row_of(found.start()))
            findings.warn(at, "this create is not in a code block, so it is not imported", "If it counts, fence it.")
