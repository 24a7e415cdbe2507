"""hbase-site.xml as vendors and people write it, with the values that each shape holds."""


def prop(name, value, extra=""):
    return f"<property><name>{name}</name><value>{value}</value>{extra}</property>"


def conf(*parts):
    return "<configuration>\n" + "\n".join(parts) + "\n</configuration>\n"


XI = 'xmlns:xi="http://www.w3.org/2001/XInclude"'
PROLOG = '<?xml version="1.0"?>\n<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>\n<!--\n Licence\n-->\n'
DEFINITION = """<property require-input="false">
  <description>Spans
    lines.</description>
  <depends-on><property><type>core-site</type><name>other</name></property></depends-on>
  <value>1</value>
  <value-attributes><entries><entry><value>2</value></entry></entries></value-attributes>
  <name>a</name>
</property>"""
INCLUDED = conf(prop("a", "included"), prop("b", "included"))

SHAPES = {
    "bare": (conf(prop("a", "1")), {"a": "1"}),
    "prolog": (PROLOG + conf(prop("a", "1")), {"a": "1"}),
    "indented root": (f"  <configuration {XI}>{prop('a', '1')}</configuration>", {"a": "1"}),
    "doctype": ("<!DOCTYPE configuration>\n" + conf(prop("a", "1")), {"a": "1"}),
    "no properties": ("<configuration/>", {}),
    "comments": ("<!-- 集群配置 -->" + conf(f"<!-- {prop('b', '2')} -->", prop("a", "größe")), {"a": "größe"}),
    "bom and crlf": ("\ufeff" + (PROLOG + conf(prop("a", "x\ny"))).replace("\n", "\r\n"), {"a": "x\ny"}),
    "empty values": (
        conf(prop("a", ""), "<property><name>b</name><value/></property>", prop("c", " ")),
        {"a": "", "b": "", "c": " "},
    ),
    "text": (
        conf(prop("hfile.block.cache.size", "0.30"), prop("b", "010"), prop("c", "z.Z,a.A"), prop("d", "{{ x }}")),
        {"hfile.block.cache.size": "0.30", "b": "010", "c": "z.Z,a.A", "d": "{{ x }}"},
    ),
    "variables": (conf(prop("a", "${zoo.base}/spool-${user.name}")), {"a": "${zoo.base}/spool-${user.name}"}),
    "spaces": (conf(prop("\n  a\n  ", "\n  x,\n  y\n")), {"a": "\n  x,\n  y\n"}),
    "escapes": (conf(prop("a", "<![CDATA[<&]]>"), prop("b", "&lt;&amp;&#13;&#x1F600;")), {"a": "<&", "b": "<&\r😀"}),
    "attributes": (conf('<property name="a" value="1" final="true"/>', prop("a", "2")), {"a": "1"}),
    "duplicates": (conf(prop("a", "1"), prop("a", "2"), prop("a", "")), {"a": "2"}),
    "final": (
        conf(
            prop("a", "1", "<final>true</final>"), prop("b", "1", "<final>TRUE</final>"), prop("a", "2"), prop("b", "2")
        ),
        {"a": "1", "b": "2"},
    ),
    "nested": (conf(conf(prop("a", "1")), prop("b", "2")), {"a": "1", "b": "2"}),
    "include": (
        conf(prop("a", "1"), f'<xi:include {XI} href="more.xml"/>', prop("b", "2")),
        {"a": "included", "b": "2"},
    ),
    "ambari definition": (conf(DEFINITION), {"a": "1"}),
}


def write_base(folder, text):
    """Returns the specs that use it."""
    vendor = folder / "specs" / "vendor"
    vendor.mkdir(parents=True, exist_ok=True)
    (vendor / "site.xml").write_bytes(text if isinstance(text, bytes) else text.encode())
    (vendor / "more.xml").write_text(INCLUDED)
    return {"site": {"server": {"base": "vendor/site.xml"}}}
