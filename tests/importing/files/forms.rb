#!/usr/bin/env hbase shell
# Every table's name starts with zz_, which the tests replace.

create_namespace 'zz_aquarium', {'keeper' => 'night shift', 'tanks' => 12}
alter_namespace 'zz_aquarium', {METHOD => 'set', 'open' => true}, {METHOD => 'unset', NAME => 'tanks'}
create "zz_aquarium:fish", "d", "m"

# Feeding times,
# one row for each tank
create 'zz_spacing',{NAME=>'d',VERSIONS=>2}, # what was fed
  { NAME => 'm' , VERSIONS => '4', IN_MEMORY => 'false', BLOCKCACHE => false, MIN_VERSIONS => 1, TTL => '604800' },
  {NAME => 'e', COMPRESSION => 'gz', BLOOMFILTER => 'rowcol', DATA_BLOCK_ENCODING => 'FAST_DIFF', BLOCKSIZE => '16384',
   REPLICATION_SCOPE => '0', DFS_REPLICATION => 2, KEEP_DELETED_CELLS => true}
create 'zz_braceless', 'd', SPLITS => ['g', 'p']
create('zz_zeros', 'd', SPLITS => ['025', '075'])
create 'zz_padded', 'd', SPLITS => ["\x04\x00\x00", "\x08\x00\x00", "\x0c\x00\x00", "\x10\x00\x00"]
create 'zz_regions', 'd', SPLITS => ['\x1Bq]\xF0', 'it\'s', 'back\\slash', '{{']
create 'zz_uniform', 'd', {NUMREGIONS => 3, SPLITALGO => 'UniformSplit'}
create 'zz_file', 'd', SPLITS_FILE => 'cuts.txt'
n = 6
create 'zz_mapped', 'd', SPLITS => (1..n).map {|k| "acct#{k*500/n}"}
cuts = ('k'..'m').to_a + (2..4).to_a.map {|d| d.to_s}
create 'zz_joined', 'd', SPLITS => cuts
create 'zz_sized', 'd', MAX_FILESIZE => 3*1024**3, OWNER => 'etl', REGION_REPLICATION => 2, DURABILITY => 'SYNC_WAL'
create 'zz_free', {NAME => 'd', CONFIGURATION => {'a.b' => '7'}, METADATA => {'team' => 'vets'}},
  {CONFIGURATION => {'c.d' => 0.5}, METADATA => {'note' => " {{ null }} \\ é ", 'code' => '010',
   'SPLIT_POLICY' => 'org.apache.hadoop.hbase.regionserver.ConstantSizeRegionSplitPolicy'}}
p = create 'zz_assigned', 'd'  # 鱼类
p.put 'row', 'd:q', 'value'
alter 'zz_assigned', {NAME => 'd', COMPRESSION => 'GZ'}, 'x', 'y'
alter 'zz_assigned', 'delete' => 'x'
alter 'zz_assigned', 'coprocessor' => '|org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint|900|k=v',
  'coprocessor2' => '|org.apache.hadoop.hbase.constraint.ConstraintProcessor||'
alter 'zz_assigned', METHOD => 'table_att_unset', NAME => 'coprocessor$2'
create 'zz_pasted', {NAME => 'd', TTL => 'FOREVER', KEEP_DELETED_CELLS => 'FALSE'},
  {NAME => 'e', TTL => '172800 SECONDS (2 DAYS)'}, {NAME => 'f', TTL => '1 DAY 2 HOURS'}

create 'zz_again', 'old'
disable 'zz_again'; drop 'zz_again'
create 'zz_again', 'new' unless exists 'zz_again'

%w[a b].each_with_index do |name, index|
  create "zz_loop_#{name}", {NAME => 'd', VERSIONS => index + 1}, SPLITS => (10..40).step(10).map { |i| "u%03d" % i }
end
create 'zz_bytes', 'd', SPLITS => [200.chr, [513].pack('n'), 10.to_s(16).rjust(2, '0'), *('ay'..'bb')]

create 'zz_misspelt', {NAME => 'd', 'VERSION' => 3, SPLITS => ['m'], IN_MEMORY => 'yes'}, {TTL => 60}
create 'zz_repeated', {NAME => 'd', VERSIONS => 2}, {NAME => 'd', TTL => 60}, {NAME => 'e', VERSIONS => 2}, 'e'
create 'zz_escapes', 'd', SPLITS => ["\x1c", '\x1D', '\x1e', "\x90\x01", "a\u00e9", "b\u5ba0", "c\xE5\xAE", "d\xED\xA0\x80"]
create 'zz_unhooked', 'd', 'coprocessor' => '|org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint||'
shared = {NUMREGIONS => 2, SPLITALGO => 'HexStringSplit'}
create 'zz_first', 'd', shared
create 'zz_second', 'd', shared
scan 'zz_first'
list
