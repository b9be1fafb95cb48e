# What became of one image or occupancy grid that the surrogate answered.

# As in the frame, and in the outputs that were published for it.
std_msgs/Header header

# If not valid, every output is all NaN or all unknown. The status is one of SurrogateAnswer's.
bool valid
uint8 status
string reason

# The model's estimate of the answer's relative L2 error. NaN if it has none.
float32 error

# Missing pixels that were filled, over all inputs.
uint32 filled

# Frames since the last answer that newer ones displaced.
uint32 skipped

# For each output: its value, in its unit, is scale * pixel + offset.
string[] names
string[] units
float64[] scales
float64[] offsets
