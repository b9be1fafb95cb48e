# The answer to one SurrogateRequest.

# As in the request.
std_msgs/Header header
string client
uint64 id
string model

# True when every sample's status is OK.
bool valid

# One status for each sample. A request refused as a whole has a single one, and no output.
uint8 OK=0
uint8 NOT_FINITE=1    # The sample, or the model's answer to it, holds NaN or infinity.
uint8 OUT_OF_RANGE=2  # A value or a parameter lies beyond the training range.
uint8 OUT_OF_BAND=3   # The sample has too much detail that the model cannot see.
uint8 BAD_REQUEST=4   # Unknown model, wrong geometry, or past a size limit.
uint8 EXPIRED=5       # The deadline passed.
uint8 UNAVAILABLE=6   # The node is not active, or is overloaded.
uint8 UNCERTAIN=7     # The answer's error estimate is far above the certified error.
uint8[] status

# The cause of each status. Empty where it is OK.
string[] reasons

# Centred as the input is. A refused sample is all NaN.
Field output

# For each sample, in its worst channel: the RMS of the input outside the model's band, and of
# the answer outside what the asked grid can hold. Both are shares of the channel's standard
# deviation in training. The answer's values are right at their points whatever output_loss is.
float32[] input_loss
float32[] output_loss

# For each sample, the model's estimate of its answer's relative L2 error. NaN if it has none.
float32[] error
