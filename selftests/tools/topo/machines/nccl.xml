<!-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause -->
<!-- Made up. On each of four switches, two GPUs tie for two NICs. -->
<system version="1">
 <cpu numaid="0" affinity="00000000,0000000f">
  <pci busid="0000:10:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="8">
   <pci busid="0000:11:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:12:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:13:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
   <pci busid="0000:14:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
  </pci>
  <pci busid="0000:20:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="8">
   <pci busid="0000:21:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:22:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:23:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
   <pci busid="0000:24:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
  </pci>
 </cpu>
 <cpu numaid="1" affinity="000000f0,00000000">
  <pci busid="0000:30:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="8">
   <pci busid="0000:31:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:32:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:33:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
   <pci busid="0000:34:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
  </pci>
  <pci busid="0000:40:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="8">
   <pci busid="0000:41:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:42:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
    <gpu><nvlink target="0000:e0:00.0" count="12" tclass="0x068000"/></gpu>
   </pci>
   <pci busid="0000:43:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
   <pci busid="0000:44:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
  </pci>
 </cpu>
</system>
