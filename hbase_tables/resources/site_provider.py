"""The dynamic provider of site files. Stacks store this module's path and the class's name: neither may change."""

from typing import Any

from pulumi import dynamic

from hbase_tables.resources.install import install
from hbase_tables.resources.provider import visible
from hbase_tables.resources.worker import reporting

TIMEOUT, CONFIDENTIAL = "__timeout", "__confidential"


class SiteProvider(dynamic.ResourceProvider):
    """It has no state: attributes would be pickled into every resource."""

    serialize_as_secret_always = False

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=visible(_olds) != visible(_news))

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        _install(props)
        return dynamic.CreateResult(props["name"], visible(props))

    def update(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.UpdateResult:
        if _delivery(_olds) != _delivery(_news):
            _install(_news)
        return dynamic.UpdateResult(visible(_news))

    def delete(self, _id: str, _props: dict[str, Any]) -> None:
        """Only stops managing: the installed file stays."""


def _delivery(props: dict[str, Any]) -> tuple[str, str, str]:
    """A new command, or a rebuilt cluster, has not had the file yet."""
    return props["xml"], props["details"]["install"], props["cluster"]


def _install(props: dict[str, Any]) -> None:
    if command := props["details"]["install"]:
        with reporting():
            install(props["name"], command, props["xml"], props[TIMEOUT], confidential=props[CONFIDENTIAL])
