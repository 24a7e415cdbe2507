<?xml version="1.0"?>
<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
<!-- 配置 -->
<configuration>
  <property><name>hbase.rootdir</name><value>${zoo.base}/spool-${user.name}</value></property>
  <property><name>hbase.hregion.max.filesize</name><value>10737418240</value><final>true</final></property>
  <property>
    <description>Its share
      of the heap.</description>
    <name>hfile.block.cache.size</name>
    <value>0.30</value>
  </property>
  <property><name>vendor.empty</name><value/></property>
  <property><name>vendor.blank</name><value> </value></property>
  <property><name>vendor.twice</name><value>1</value></property>
  <property><name>vendor.twice</name><value>{{ 2 }}</value></property>
  <property>
    <name>ssl.server.keystore.password</name>
    <value>hunter2</value>
  </property>
</configuration>
