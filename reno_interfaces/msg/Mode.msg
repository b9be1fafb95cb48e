# Which mode the robot's last step was in. One is published for every state sample.

# The stamp of the sample that this answers.
std_msgs/Header header

# An index into SwitchedModel.modes, and that mode's contact state. Both keep their
# meaning across refits. They are the best guess even when valid is false, and 0 before
# there is a model.
int32 mode
int32 contact

# True when the sample is fresh and the model describes the robot there. Act on nothing else.
bool valid

# Why the answer is, or is not, valid.
uint8 OK=0
uint8 NO_MODEL=1     # Too little data so far.
uint8 NO_HISTORY=2   # The first sample, or the first after a gap or a jump back in time.
uint8 UNEXPLAINED=3  # The step lies outside every mode's tolerance, or recent errors are biased.
uint8 STALE=4        # The sample is older than the one before it, or took over max_age to arrive.
uint8 BAD_SAMPLE=5   # A chosen channel is missing, NaN or infinite, or all jumped to exactly zero.
uint8 status

# The probability that the contact state is right, from 0 to 1.
float64 probability

# The revision of the model that answered. 0 before there is a model.
uint32 revision

# The whole state at this sample, in the order of that revision's SwitchedModel.state_names: what was
# measured, then any rates, memory and delayed inputs. Empty while there is no guess.
float64[] state
