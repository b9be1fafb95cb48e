# A batch of inputs for one surrogate.

# The answer repeats these three, so that clients who share a topic can find their own.
std_msgs/Header header
string client
uint64 id

# A name from ~/describe. Empty is allowed when the node serves one model.
string model

Field input

# The model's scalar parameters: one row for each sample, or one row for all.
float64[] parameters

# Points along each axis of the answer, or one number for all axes. Empty means the input's.
uint32[] resolution

# On the node's clock. Zero means no deadline. An answer is EXPIRED unless it is ready with a
# fifth of the time from the request's arrival to spare, or 20 ms if that is less.
builtin_interfaces/Time deadline

# At the deadline, send the first samples, which are answered by then, and leave out the others.
bool partial
