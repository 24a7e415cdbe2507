"""A site file as XML, and in the forms that EMR and Kubernetes take."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hbase_tables.model import secrets
from hbase_tables.model.site import SiteSpec
from hbase_tables.render.templates import render_template


@dataclass(frozen=True)
class SiteFile:
    """A site's content, with something in the place of each secret's mark."""

    name: str
    properties: Mapping[str, str]
    final: frozenset[str] = frozenset()

    @classmethod
    def revealed(cls, site: SiteSpec, environment: Mapping[str, str]) -> "SiteFile":
        return cls._filled(site, lambda value: secrets.reveal(value, environment))

    @classmethod
    def deferred(cls, site: SiteSpec) -> "SiteFile":
        """With `${env.NAME}`, which Hadoop fills in from the environment of whoever reads the file."""
        return cls._filled(site, lambda value: secrets.MARK.sub(r"${env.\1}", value))

    @classmethod
    def _filled(cls, site: SiteSpec, fill: Callable[[str], str]) -> "SiteFile":
        return cls(site.name, {key: fill(value) for key, value in site.properties.items()}, site.final)

    def xml(self) -> str:
        return render_template("hbase-site.xml.j2", properties=self.properties, final=self.final)

    def json(self) -> str:
        return _json(dict(self.properties))

    def emr(self) -> str:
        return _json([{"Classification": "hbase-site", "Properties": dict(self.properties)}])

    def configmap(self) -> str:
        import yaml

        class Dumper(yaml.SafeDumper):
            def represent_str(self, data: str) -> yaml.ScalarNode:
                # YAML 1.1 takes these three for line breaks, which only an escape keeps.
                style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
                return self.represent_scalar("tag:yaml.org,2002:str", data, style)

        Dumper.add_representer(str, Dumper.represent_str)
        name = re.sub("[^a-z0-9]+", "-", f"hbase-site-{self.name.lower()}").rstrip("-")
        manifest = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name},
            "data": {"hbase-site.xml": self.xml()},
        }
        return yaml.dump(manifest, Dumper=Dumper, sort_keys=False, allow_unicode=True)


def _json(data: object) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
