"""Changes to Phoenix objects, as data. In every text, `{t}` stands for the name of the case's table."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    name: str
    old: dict
    new: dict
    """Each a `phoenix` section."""
    ddl: tuple[str, ...]
    """Makes by hand what `new` declares."""
    hazards: dict = field(default_factory=dict)
    """By entry, the approvals that the change needs."""
    snapshots: int = 0
    rows: tuple[str, ...] = ("UPSERT INTO {t} (id, n, price, sale) VALUES ('a', 1, 2.5, 7)",)
    queries: dict = field(default_factory=lambda: {"SELECT id, n, price FROM {t}": [["a", "1", "2.5"]]})
    """Their results after the change."""
    plans: dict = field(default_factory=dict)
    """Queries, each with what EXPLAIN must say of it."""

    def filled(self, data, prefix):
        name = prefix + self.name.upper().replace(" ", "_")
        return json.loads(json.dumps(data).replace("{t}", name))

    def approved(self):
        return {
            name: {**body, "approve": {"sandbox": self.hazards[name]}}
            if name in self.hazards and "dropped" not in body
            else body
            for name, body in self.new.items()
        }


COLUMNS = ["id VARCHAR NOT NULL", "n INTEGER NOT NULL", "price FLOAT", "sale INTEGER"]


def table(*columns, **rest):
    return {"{t}": {"columns": "\n".join([*COLUMNS, *columns]) + "\n", "primary_key": "id, n", **rest}}


def create(columns="", options=""):
    return f"create table {{t}} ({', '.join(COLUMNS)}{columns} constraint pk primary key (id, n)) {options}"


OPTIONS = {
    "disable_wal": True,
    "store_nulls": True,
    "append_only_schema": True,
    "change_detection_enabled": True,
    "update_cache_frequency": "15min",
    "guide_posts_width": "1MiB",
    "use_stats_for_parallelization": False,
}
ATTRIBUTES = {
    "versions": 3,
    "compression": "GZ",
    "data_block_encoding": "NONE",
    "bloomfilter": "ROWCOL",
    "blocksize": "16KiB",
    "blockcache": False,
    "in_memory": True,
    "max_filesize": "20GiB",
    "split_policy": "ConstantSizeRegionSplitPolicy",
    "configuration": {"team": "it's \\ ours", "hbase.hstore.blockingStoreFiles": 30},
}
TWO_FAMILY_INDEX = {"{t}_i": {"key": "price", "include": "sale, m.x"}}
TTL_INDEXES = {**TWO_FAMILY_INDEX, "{t}_j": {"key": "sale"}, "{t}_l": {"key": "sale", "local": True}}
VIEW = {"view_of": "{t}", "where": "id = 'a' and n between 0 and 9"}
CREATE_VIEW = "create view {t}_v {} as select * from {t} where id = 'a' and n between 0 and 9"

EVERY_TYPE = """\
id CHAR(3) NOT NULL
created DATE NOT NULL
a TINYINT DEFAULT -5
b SMALLINT DEFAULT 007
c INTEGER(5) DEFAULT 2 * (3 + 4)
d BIGINT NULL DEFAULT null
e UNSIGNED_TINYINT
f UNSIGNED_SMALLINT
g UNSIGNED_INT
h UNSIGNED_LONG
i FLOAT DEFAULT -1.50
j DOUBLE DEFAULT 1e3
k UNSIGNED_FLOAT
l UNSIGNED_DOUBLE
m.amount DECIMAL(10,2) DEFAULT 0
m.whole DECIMAL(5)
m.free DECIMAL DEFAULT .5
o BOOLEAN DEFAULT true
p TIME
q TIMESTAMP DEFAULT TIMESTAMP '2020-01-02 03:04:05.123456789'
r UNSIGNED_DATE
s UNSIGNED_TIME
u UNSIGNED_TIMESTAMP
v DATE DEFAULT DATE '2020-01-01'
w DATE DEFAULT to_date('2020-01-01')
"userId" VARCHAR(20) DEFAULT 'it''s; -- é'
"lower"."VALUE" BINARY(4)
x VARBINARY
y INTEGER ARRAY[4] DEFAULT ARRAY[1, -2]
z CHAR(2)[]
zz VARCHAR ARRAY
"""
CONDITION = "n > -2 and not \"ID\" like 'x\\%' and (sale in (7, 8) or 3 < price) and price is not null and sale <> 1"

CASES = [
    Case(
        "add columns",
        table(),
        table("stock INTEGER DEFAULT 3", '"Note" VARCHAR(9)'),
        (create(', stock integer default 3, "Note" varchar(9)'),),
        queries={'SELECT id, price, stock, "Note" FROM {t}': [["a", "2.5", "3", None]]},
    ),
    Case(
        "add a family",
        table(ttl="7d", compression="GZ"),
        table("m.x DATE", ttl="7d", compression="GZ", families={"m": {"versions": 3}}),
        (create(", m.x date", "TTL=604800, COMPRESSION='GZ', m.VERSIONS=3"),),
    ),
    Case(
        "drop columns",
        table(
            "old INTEGER",
            "older INTEGER",
            indexes={"{t}_i": {"key": "price", "include": "old"}, "{t}_j": {"key": "older"}},
        ),
        table(indexes={"{t}_i": {"key": "price"}}),
        (create(), "create index {t}_i on {t} (price)"),
        {"{t}": ["drop column OLD", "drop column OLDER", "drop index {t}_J"]},
        snapshots=2,
    ),
    Case(
        "set options",
        table(),
        table(**OPTIONS),
        (
            create(
                "",
                "DISABLE_WAL=true, STORE_NULLS=true, APPEND_ONLY_SCHEMA=true, CHANGE_DETECTION_ENABLED=true, "
                "UPDATE_CACHE_FREQUENCY=900000, GUIDE_POSTS_WIDTH=1048576, USE_STATS_FOR_PARALLELIZATION=false",
            ),
        ),
        {"{t}": ["disable_wal false -> true"]},
    ),
    Case(
        "remove options",
        table(**OPTIONS),
        table(),
        (create("", "USE_STATS_FOR_PARALLELIZATION=false"),),
    ),
    Case(
        "switch modes",
        table(),
        table(immutable_rows=True, multi_tenant=True),
        (create("", "IMMUTABLE_ROWS=true, MULTI_TENANT=true"),),
        {"{t}": ["immutable_rows false -> true", "multi_tenant false -> true"]},
        snapshots=1,
    ),
    Case(
        "set attributes",
        table("m.x DATE"),
        table("m.x DATE", **ATTRIBUTES, families={"m": {"compression": "NONE"}}),
        (
            create(
                ", m.x date",
                "VERSIONS=3, COMPRESSION='GZ', m.COMPRESSION='NONE', DATA_BLOCK_ENCODING='NONE', BLOOMFILTER='ROWCOL', "
                "BLOCKSIZE=16384, BLOCKCACHE=false, IN_MEMORY=true, MAX_FILESIZE=21474836480, "
                "SPLIT_POLICY='org.apache.hadoop.hbase.regionserver.ConstantSizeRegionSplitPolicy', "
                "\"team\"='it''s \\\\ ours', \"hbase.hstore.blockingStoreFiles\"=30",
            ),
        ),
    ),
    Case(
        "remove attributes",
        table(**ATTRIBUTES, min_versions=2, ttl="1d", prefetch_blocks_on_open=True),
        table(),
        (create(),),
        {
            "{t}": [
                "versions 3 -> 1",
                "remove configuration.team",
                "remove configuration.hbase.hstore.blockingStoreFiles",
            ]
        },
        snapshots=1,
    ),
    Case(
        "set attributes that only the shell can",
        table(),
        table(cache_data_on_write=True, versions=4, min_versions=2, ttl="30d"),
        (create("", '"0".CACHE_DATA_ON_WRITE=true, VERSIONS=4, TTL=2592000'), "alter table {t} set MIN_VERSIONS=2"),
        {"{t}": ["ttl FOREVER -> 30d"]},
        snapshots=1,
    ),
    Case(
        "shorten the ttl",
        table("m.x DATE", ttl="90d", indexes=TTL_INDEXES),
        table("m.x DATE", ttl="7d", indexes=TTL_INDEXES),
        (
            create(", m.x date", "TTL=604800"),
            "create index {t}_i on {t} (price) include (sale, m.x)",
            "create index {t}_j on {t} (sale)",
            "CREATE LOCAL INDEX {t}_l on {t} (sale)",
        ),
        {"{t}": ["ttl 90d -> 7d"]},
        snapshots=1,
    ),
    Case(
        "keep deleted cells",
        table("m.x DATE", keep_deleted_cells=True, indexes=TWO_FAMILY_INDEX),
        table("m.x DATE", keep_deleted_cells="TTL", replication_scope=1, indexes=TWO_FAMILY_INDEX),
        (
            create(", m.x date", "KEEP_DELETED_CELLS='TTL', REPLICATION_SCOPE=1"),
            "create index {t}_i on {t} (price) include (sale, m.x)",
        ),
        {"{t}": ["keep_deleted_cells TRUE -> TTL", "replication_scope 0 -> 1"]},
        snapshots=1,
    ),
    Case(
        "add a covered index",
        table(salt_buckets=3),
        table(salt_buckets=3, indexes={"{t}_i": {"key": "price DESC", "include": "sale", "compression": "GZ"}}),
        (create("", "SALT_BUCKETS=3"), "create index {t}_i on {t} (price desc) include (sale) COMPRESSION='GZ'"),
        queries={"SELECT id, sale FROM {t} WHERE price = 2.5": [["a", "7"]]},
        plans={"SELECT id, sale FROM {t} WHERE price = 2.5": "OVER {t}_I"},
    ),
    Case(
        "add an index on an expression",
        table(salt_buckets=2),
        table("word VARCHAR", salt_buckets=2, indexes={"{t}_i": {"key": "sale + 1, upper(word)", "salt_buckets": 0}}),
        (create(", word varchar", "SALT_BUCKETS=2"), "create index {t}_i on {t} (sale+1, UPPER(word)) SALT_BUCKETS=0"),
        queries={"SELECT id FROM {t} WHERE sale + 1 = 8": [["a"]]},
        plans={"SELECT id FROM {t} WHERE sale + 1 = 8": "OVER {t}_I"},
    ),
    Case(
        "add a local index",
        table(),
        table(indexes={"{t}_l": {"key": "sale", "include": "price", "local": True}}),
        (create(), "CREATE LOCAL INDEX {t}_l on {t} (sale) include (price)"),
        queries={"SELECT id, price FROM {t} WHERE sale = 7": [["a", "2.5"]]},
        plans={"SELECT id, price FROM {t} WHERE sale = 7": "RANGE SCAN OVER {t} [1,7]"},
    ),
    Case(
        "add an async index",
        table(),
        table(indexes={"{t}_i": {"key": "n, sale", "async": True}}),
        (create(), "create index {t}_i on {t} (n, sale) async"),
    ),
    Case(
        "change indexes",
        table(indexes={"{t}_i": {"key": "price", "async": True}, "{t}_j": {"key": "sale", "async": True}}),
        table(indexes={"{t}_i": {"key": "price, n"}, "{t}_j": {"key": "sale, id", "async": True, "in_memory": True}}),
        (create(), "create index {t}_i on {t} (price, n)", "create index {t}_j on {t} (sale) async IN_MEMORY=true"),
        {"{t}": ["drop index {t}_I"]},
        snapshots=1,
        plans={"SELECT id FROM {t} WHERE price = 2.5": "OVER {t}_I"},
    ),
    Case(
        "add views",
        table(),
        {
            **table(),
            "{t}_v": {**VIEW, "columns": "extra VARCHAR", "update_cache_frequency": "1s"},
            "{t}_w": {"view_of": "{t}_v", "where": CONDITION},
            "{t}_x": {"view_of": "{t}_v"},
        },
        (
            create(),
            CREATE_VIEW.replace("{}", "(extra varchar)") + " UPDATE_CACHE_FREQUENCY=1000",
            "create view {t}_w as select * from {t}_v where " + CONDITION,
            "create view {t}_x as select * from {t}_v",
        ),
        queries={"SELECT id, extra FROM {t}_w": [["a", None]]},
    ),
    Case(
        "change a view",
        {**table(), "{t}_v": {**VIEW, "columns": "old VARCHAR"}},
        {**table(), "{t}_v": {**VIEW, "columns": "extra VARCHAR", "indexes": {"{t}_i": {"key": "sale"}}}},
        (create(), CREATE_VIEW.replace("{}", "(extra varchar)"), "create index {t}_i on {t}_v (sale)"),
        {"{t}_v": ["drop column OLD"]},
        snapshots=1,
        queries={"SELECT n FROM {t}_v WHERE sale = 7": [["1"]]},
        plans={"SELECT n FROM {t}_v WHERE sale = 7": "OVER _IDX_{t}"},
    ),
    Case(
        "drop views",
        {**table(), "{t}_v": VIEW, "{t}_w": VIEW},
        {**table(), "{t}_v": {"dropped": True}, "{t}_w": {**VIEW, "dropped": True}},
        (create(),),
        {"{t}_v": ["drop view"], "{t}_w": ["drop view"]},
        snapshots=2,
    ),
    Case(
        "drop a table",
        {**table(indexes={"{t}_i": {"key": "sale", "async": True}}), "{t}_v": VIEW},
        {"{t}": {"dropped": True}, "{t}_v": {"view_of": "{t}", "dropped": True}},
        (),
        {"{t}": ["drop table"], "{t}_v": ["drop view"]},
        snapshots=2,
        queries={},
    ),
    Case(
        "sequences",
        {"{t}": {"sequence": {}}, "{t}_old": {"sequence": {}}},
        {
            "{t}": {"sequence": {}},
            "{t}_old": {"dropped": True},
            "{t}.down": {"sequence": {"increment": -2, "cache": 5, "minvalue": -9, "maxvalue": 50, "cycle": True}},
        },
        ("create sequence {t}", "create sequence {t}.down increment by -2 minvalue -9 maxvalue 50 cycle cache 5"),
        {"{t}_old": ["drop sequence"]},
        rows=(),
        queries={"SELECT NEXT VALUE FOR {t}, NEXT VALUE FOR {t}.down": [["1", "50"]]},
    ),
    Case(
        "enforce split points",
        table(split={"keys": ["g"]}),
        table(split={"keys": ["g", "p"], "enforce": True}),
        (create("", "SPLIT ON ('g', 'p')"),),
    ),
    Case(
        "create with every type",
        {},
        {
            "{t}.all_types": {
                "columns": EVERY_TYPE,
                "primary_key": "id DESC, created DESC ROW_TIMESTAMP",
                "salt_buckets": 2,
            }
        },
        (
            f"create table {{t}}.all_types ({', '.join(EVERY_TYPE.splitlines())} "
            "constraint k primary key (id desc, created desc row_timestamp)) salt_buckets = 2",
        ),
        rows=(),
        queries={"SELECT COUNT(*) FROM {t}.all_types": [["0"]]},
    ),
    Case(
        "create with fixed options",
        {},
        {
            "{t}": {
                "columns": "k BIGINT PRIMARY KEY\nv VARCHAR NOT NULL\n",
                "immutable_rows": True,
                "default_column_family": "d",
                "column_encoded_bytes": 1,
                "split": {"keys": [-5, 1000]},
                "indexes": {"{t}_i": {"key": "v", "async": True}},
            },
            "{t}_keys": {"columns": "k VARCHAR", "primary_key": "k", "column_encoded_bytes": "none", "ttl": 60},
            "{t}_tenants": {
                "columns": ["org VARCHAR NOT NULL", "k VARCHAR", "v VARCHAR"],
                "primary_key": "org, k",
                "multi_tenant": True,
                "indexes": {"{t}_j": {"key": "v", "async": True}},
            },
        },
        (
            "create immutable table {t} (k bigint primary key, v varchar not null) DEFAULT_COLUMN_FAMILY='d', "
            "COLUMN_ENCODED_BYTES=1 split on (cast(-5 as bigint), cast(1000 as bigint))",
            "create index {t}_i on {t} (v) async",
            "create table {t}_keys (k varchar primary key) COLUMN_ENCODED_BYTES=NONE, TTL=60",
            "create table {t}_tenants (org varchar not null, k varchar, v varchar constraint p primary key (org, k)) "
            "MULTI_TENANT=true",
            "create index {t}_j on {t}_tenants (v) async",
        ),
        rows=(),
        queries={},
    ),
]


def specs(prefix, section_of, cases=CASES):
    """One spec with the section that `section_of` takes from each case."""
    return {"phoenix": {name: body for case in cases for name, body in case.filled(section_of(case), prefix).items()}}
