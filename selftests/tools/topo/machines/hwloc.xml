<?xml version="1.0" encoding="UTF-8"?>
<!-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause -->
<!-- Made up. Package 0 has two nested switches and fast memory, package 1 a GPU
     with no NIC, and one NIC is on no known node. -->
<topology version="2.0">
 <object type="Machine" cpuset="0xff">
  <object type="Package" cpuset="0x33">
   <object type="NUMANode" os_index="0" cpuset="0x33" gp_index="1" local_memory="4294967296"/>
   <object type="NUMANode" os_index="2" cpuset="0x33" gp_index="2" local_memory="1073741824"/>
   <object type="NUMANode" os_index="3" cpuset="0x33" gp_index="3" local_memory="8589934592"/>
   <object type="Core" cpuset="0x11"/>
   <object type="Core" cpuset="0x22"/>
   <object type="Bridge">
    <object type="Bridge" pci_busid="0000:10:00.0" pci_type="0604 [1111:0001]">
     <object type="Bridge" pci_busid="0000:11:00.0" pci_type="0604 [1111:0002]" pci_link_speed="15.753846">
      <object type="Bridge" pci_busid="0000:12:00.0" pci_type="0604 [1111:0002]">
       <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0302 [10de:0001]" pci_link_speed="63.015385">
        <object type="OSDev" name="nvml0" osdev_type="1" gp_index="10">
         <info name="GPUModel" value="a &quot;GPU&quot; \N &amp;lt;"/>
         <info name="NVIDIAUUID" value="GPU-5e1f"/>
        </object>
       </object>
      </object>
      <object type="Bridge" pci_busid="0000:12:01.0" pci_type="0604 [1111:0002]">
       <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0207 [15b3:0001]" pci_link_speed="31.507692">
        <object type="OSDev" name="mlx5_0" osdev_type="3"/>
       </object>
      </object>
      <object type="Bridge" pci_busid="0000:12:02.0" pci_type="0604 [1111:0002]">
       <object type="Bridge" pci_busid="0000:15:00.0" pci_type="0604 [1111:0002]" pci_link_speed="7.876923">
        <object type="Bridge" pci_busid="0000:16:00.0" pci_type="0604 [1111:0002]">
         <object type="PCIDev" pci_busid="0000:17:00.0" pci_type="0302 [10de:0001]" pci_link_speed="63.015385">
          <object type="OSDev" name="nvml1" osdev_type="1" gp_index="11"/>
         </object>
        </object>
        <object type="Bridge" pci_busid="0000:16:01.0" pci_type="0604 [1111:0002]">
         <object type="PCIDev" pci_busid="0000:18:00.0" pci_type="0200 [1af4:1041]"/>
        </object>
       </object>
      </object>
     </object>
    </object>
    <object type="PCIDev" pci_busid="0000:10:05.0" pci_type="0300 [1a03:2000]"/>
   </object>
  </object>
  <object type="Package" cpuset="0xcc">
   <object type="NUMANode" os_index="1" cpuset="0xcc" gp_index="4" local_memory="4294967296"/>
   <object type="Core" cpuset="0x44"/>
   <object type="Core" cpuset="0x88"/>
   <object type="Bridge">
    <object type="PCIDev" pci_busid="0000:80:00.0" pci_type="0302 [10de:0001]" pci_link_speed="15.753846"/>
   </object>
  </object>
  <object type="Bridge">
   <object type="PCIDev" pci_busid="0000:f0:00.0" pci_type="0200 [15b3:0002]">
    <object type="OSDev" name="mlx5_1" osdev_type="3"/>
   </object>
  </object>
 </object>
 <distances2 type="OSDev" nbobjs="2" name="NVLinkBandwidth" indexing="gp">
  <indexes>10 11</indexes>
  <u64values>1000000 50000 </u64values>
  <u64values>50000 1000000 </u64values>
 </distances2>
 <memattr name="Bandwidth">
  <memattr_value target_obj_gp_index="1" value="100000"/>
  <memattr_value target_obj_gp_index="2" value="800000"/>
  <memattr_value target_obj_gp_index="3" value="30000"/>
 </memattr>
</topology>
