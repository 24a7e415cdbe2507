# Phoenix DDL, through the JDBC driver in the shell's own class path.
require 'jruby'

module HbaseTables
  class Operations
    PHOENIX_DRIVER = 'org.apache.phoenix.jdbc.PhoenixDriver'
    PHOENIX_LOCK = Mutex.new

    # Finds the driver without loading it.
    def phoenix_driver(_request)
      !JRuby.runtime.getJRubyClassLoader.getResource("#{PHOENIX_DRIVER.tr('.', '/')}.class").nil?
    end

    # A connection is not thread-safe, and costs little once the first one has been made.
    def sql(request)
      connection = PHOENIX_LOCK.synchronize do
        properties = java.util.Properties.new
        request['properties'].each { |key, value| properties.setProperty(key, value) }
        Java::OrgApachePhoenixJdbc::PhoenixDriver::INSTANCE.connect('jdbc:phoenix', properties)
      end
      closing(connection) { |open| closing(open.createStatement) { |it| it.execute(request['statement']) } }
      nil
    end
  end
end
