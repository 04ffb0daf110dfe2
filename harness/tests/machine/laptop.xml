<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xfffff" complete_cpuset="0xfffff" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0xfffff" allowed_nodeset="0x1">
    <object type="Package" os_index="0" cpuset="0xfffff" complete_cpuset="0xfffff" nodeset="0x1" complete_nodeset="0x1">
      <info name="CPUModel" value="A described laptop with two kinds of core"/>
      <object type="NUMANode" os_index="0" cpuset="0xfffff" complete_cpuset="0xfffff" nodeset="0x1" complete_nodeset="0x1" local_memory="34359738368"/>
      <object type="L3Cache" cpuset="0xfffff" complete_cpuset="0xfffff" nodeset="0x1" complete_nodeset="0x1" cache_size="25165824" depth="3">
        <object type="L2Cache" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2">
          <object type="Core" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0xc" complete_cpuset="0xc" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2">
          <object type="Core" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x30" complete_cpuset="0x30" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2">
          <object type="Core" os_index="2" cpuset="0x30" complete_cpuset="0x30" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0xc0" complete_cpuset="0xc0" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2">
          <object type="Core" os_index="3" cpuset="0xc0" complete_cpuset="0xc0" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="6" cpuset="0x40" complete_cpuset="0x40" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="7" cpuset="0x80" complete_cpuset="0x80" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x300" complete_cpuset="0x300" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2">
          <object type="Core" os_index="4" cpuset="0x300" complete_cpuset="0x300" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="8" cpuset="0x100" complete_cpuset="0x100" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="9" cpuset="0x200" complete_cpuset="0x200" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0xc00" complete_cpuset="0xc00" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2">
          <object type="Core" os_index="5" cpuset="0xc00" complete_cpuset="0xc00" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="10" cpuset="0x400" complete_cpuset="0x400" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="11" cpuset="0x800" complete_cpuset="0x800" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0xf000" complete_cpuset="0xf000" nodeset="0x1" complete_nodeset="0x1" cache_size="2097152" depth="2">
          <object type="Core" os_index="6" cpuset="0x1000" complete_cpuset="0x1000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="12" cpuset="0x1000" complete_cpuset="0x1000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
          <object type="Core" os_index="7" cpuset="0x2000" complete_cpuset="0x2000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="13" cpuset="0x2000" complete_cpuset="0x2000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
          <object type="Core" os_index="8" cpuset="0x4000" complete_cpuset="0x4000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="14" cpuset="0x4000" complete_cpuset="0x4000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
          <object type="Core" os_index="9" cpuset="0x8000" complete_cpuset="0x8000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="15" cpuset="0x8000" complete_cpuset="0x8000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0xf0000" complete_cpuset="0xf0000" nodeset="0x1" complete_nodeset="0x1" cache_size="2097152" depth="2">
          <object type="Core" os_index="10" cpuset="0x10000" complete_cpuset="0x10000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="16" cpuset="0x10000" complete_cpuset="0x10000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
          <object type="Core" os_index="11" cpuset="0x20000" complete_cpuset="0x20000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="17" cpuset="0x20000" complete_cpuset="0x20000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
          <object type="Core" os_index="12" cpuset="0x40000" complete_cpuset="0x40000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="18" cpuset="0x40000" complete_cpuset="0x40000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
          <object type="Core" os_index="13" cpuset="0x80000" complete_cpuset="0x80000" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="19" cpuset="0x80000" complete_cpuset="0x80000" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
      </object>
    </object>
  </object>
  <cpukind cpuset="0xff000" forced_efficiency="0">
    <info name="CoreType" value="IntelAtom"/>
    <info name="FrequencyMaxMHz" value="3500"/>
  </cpukind>
  <cpukind cpuset="0xfff" forced_efficiency="1">
    <info name="CoreType" value="IntelCore"/>
    <info name="FrequencyMaxMHz" value="4700"/>
  </cpukind>
</topology>
