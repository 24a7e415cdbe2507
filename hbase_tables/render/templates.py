"""Fills the files in `templates/`. They hold layout; all quoting is in the modules that they are given."""

from functools import cache
from typing import TYPE_CHECKING

from hbase_tables.bundled import TEMPLATES

if TYPE_CHECKING:
    import jinja2


def render_template(template: str, /, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    from hbase_tables.render import ruby, sh, sql, xml

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(ruby=ruby, sh=sh, sql=sql, xml=xml)
    return environment
