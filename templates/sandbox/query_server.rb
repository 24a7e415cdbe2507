# usage: org.jruby.Main query_server.rb JAR PORT
# The Query Server has no setting for its address. Its hook for changing Jetty runs before the port opens.
$CLASSPATH << ARGV[0]
java_import 'org.apache.phoenix.queryserver.server.QueryServer'
java_import 'org.apache.phoenix.queryserver.server.ServerCustomizersFactory'

class Loopback
  include ServerCustomizersFactory
  include org.apache.calcite.avatica.server.ServerCustomizer

  def createServerCustomizers(_configuration, _avatica)
    java.util.Collections.singletonList(self)
  end

  def customize(jetty)
    jetty.getConnectors.each { |connector| connector.setHost('127.0.0.1') }
  end
end

# The first default that is offered for an interface stays the only one.
hook = Loopback.new
chosen = org.apache.phoenix.util.InstanceResolver.getSingleton(ServerCustomizersFactory.java_class, hook)
abort 'ERROR: the Query Server cannot be kept on loopback' unless chosen.equal?(hook)

configuration = org.apache.hadoop.hbase.HBaseConfiguration.create
configuration.set('phoenix.queryserver.http.port', ARGV[1])
server = QueryServer.new([].to_java(:string), configuration)
java.lang.Thread.new do
  server.awaitRunning
  STDOUT.puts 'Query Server is listening'
  STDOUT.flush
end.start
server.run
server.getThrowable&.printStackTrace
java.lang.Runtime.getRuntime.halt(1)
