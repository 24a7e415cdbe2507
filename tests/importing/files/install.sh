#!/bin/bash
set -e
test -n "$PATH" || { echo >&2 'PATH must be set'; exit 1; }

suffix=$1
CODEC=${CODEC-'gz'}
CODEC=`echo "$CODEC" | tr a-z A-Z`
TABLE=${TABLE-"zz_clicks${suffix}"}
: ${DAYS:=7}
if [ -z "$REGIONS" ]; then REGIONS=3; fi
case $CODEC in
  (NONE|GZ) BLOOM=ROWCOL;;
  *) BLOOM=NONE;;
esac

:<<END
create 'zz_commented', 'd'
END

family() {
  local name=$1
  echo "{NAME => '$name', COMPRESSION => '$CODEC', TTL => $((DAYS * 86400))}"
}

if [ "$CODEC" != LZO ]; then
  hbase shell -n <<END
# Clicks by session
create '$TABLE',
  $(family d), {NAME => 'm', BLOOMFILTER => '${BLOOM}'},
  {NUMREGIONS => $REGIONS, SPLITALGO => 'HexStringSplit'}
create 'zz_scratch', 'd', SPLITS => ['\\x80', "\$"]
END
fi

{
  echo "disable 'zz_scratch'; drop 'zz_scratch'"
  for region in east west; do
    printf "create 'zz_%s', 'd', SPLITS => [%s]\n" $region "$(for i in $(seq -w 8 11); do echo -n "'$i',"; done)"
  done
  cat <<-'END' | sed 's/@TTL@/3600/'
	create 'zz_quoted', {NAME => 'd', TTL => @TTL@, METADATA => {'price' => '$5'}}, SPLITS => ['\x80']
	END
} | hbase shell -n > /dev/null 2>&1

hbase org.apache.hadoop.hbase.util.RegionSplitter zz_splitter HexStringSplit \
  -c 4 -f a:b --firstrow 1000 --lastrow 8fff
