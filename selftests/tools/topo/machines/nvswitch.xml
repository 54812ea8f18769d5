<?xml version="1.0" encoding="UTF-8"?>
<!-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause -->
<!-- Made up. Two GPUs have a link to each of two NVSwitches. The class of one
     GPU and of one switch could not be read. -->
<topology version="2.0">
 <object type="Machine" cpuset="0x1">
  <object type="NUMANode" os_index="0" cpuset="0x1" gp_index="1"/>
  <object type="Core" cpuset="0x1"/>
  <object type="Bridge">
   <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:0001]">
    <object type="OSDev" name="nvml0" subtype="NVML" osdev_type="1" gp_index="10"/>
   </object>
   <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0000 [0000:0000]">
    <object type="OSDev" name="nvml1" subtype="NVML" osdev_type="1" gp_index="11"/>
   </object>
   <object type="PCIDev" subtype="NVSwitch" pci_busid="0000:20:00.0" pci_type="0680 [10de:0002]" gp_index="20"/>
   <object type="PCIDev" subtype="NVSwitch" pci_busid="0000:21:00.0" pci_type="0000 [0000:0000]" gp_index="21"/>
  </object>
 </object>
 <distances2hetero nbobjs="4" name="NVLinkBandwidth">
  <indexes>OSDev:10 OSDev:11 PCIDev:20 PCIDev:21</indexes>
  <u64values>0 0 25000 25000 </u64values>
  <u64values>0 0 25000 25000 </u64values>
  <u64values>25000 25000 0 0 </u64values>
  <u64values>25000 25000 0 0 </u64values>
 </distances2hetero>
</topology>
