<?xml version="1.0" encoding="UTF-8"?>
<!-- Apart from the memory policy, this is what rmw_fastrtps sets when it reads no profile. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="freeing_writer" is_default_profile="true">
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
    <qos>
      <publishMode><kind>SYNCHRONOUS</kind></publishMode>
      <data_sharing><kind>OFF</kind></data_sharing>
    </qos>
  </data_writer>
  <data_reader profile_name="freeing_reader" is_default_profile="true">
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
    <qos>
      <data_sharing><kind>OFF</kind></data_sharing>
    </qos>
  </data_reader>
</profiles>
