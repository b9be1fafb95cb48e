# Every tip's contact and force, from the URDF. One is published with each Mode, once the tips are known.

# The stamp of the sample that this answers. The frame is the URDF's root link.
std_msgs/Header header

# As in Mode. Act on nothing that is not valid.
bool valid
uint8 status
uint32 revision

# In the order of SwitchedModel.tips.
TipContact[] tips
