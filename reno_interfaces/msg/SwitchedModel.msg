# A switched linear model and its certificate. The topic is latched: subscribe with
# transient-local durability. After a reset the model has no modes.

# The stamp of the newest sample that the model has seen.
std_msgs/Header header

# Grows with every change, also across resets and loads.
uint32 revision

# The channels, in the order of the rows and columns of the matrices. The state may go on past the
# measured channels, as with the running mean "mean(NAME, 15 ms)". Mode.state has all its values.
string[] state_names
string[] input_names

# The length of one step, in seconds.
float64 dt

# The seconds from an input to its effect. Where it is not 0, the state ends with the inputs that
# are on their way: "delayed(NAME, 1)" is the one that was applied a step ago, and so on.
float64 input_delay

# Mode.mode is an index into this list.
AffineMode[] modes

# With a URDF: the tips, of which number i is bit i of a contact state, and the surfaces that they
# have pressed on. The matrices then hold at pose, the joints' positions and velocities. This message
# is sent again as the robot moves, with the same revision and json.
string[] tips
Surface[] surfaces
float64[] pose

# From 0 to 1: how much the stream looks like that of a robot that makes contact. 1 with labels.
float64 contact_evidence

# Empty unless no contact was found, or only weakly. Then it says so, and what would help.
string contact_doubt

# A mode explains a step when it predicts every state channel within this much, in the
# channel's own unit. With a URDF, the verdict is about the surfaces' tolerances instead.
# tolerance_revision is the revision that fixed it and the budget.
float64[] tolerance
uint32 tolerance_revision

# How many times wider the tolerance is than the narrowest that it has been.
float64 tolerance_widening

# The share of samples that a "yes" may leave out, from 0 to 1.
float64 outlier_budget

string YES="yes"          # The modes explain all but samples_left_out of the samples, within the budget.
string NO="no"            # Proved: no set of this many modes fits at 0.8 of the tolerance.
string UNKNOWN="unknown"  # The search ran out of time. The modes are the best fit so far.
string verdict

# How many samples were judged, and how many of them no mode explains.
uint32 samples
uint32 samples_left_out

# True when the verdict is YES, held-out rollouts are bounded and clearly beat holding the last
# value, the input gains are real, and the tolerance has not widened over 10 times.
bool fit_for_control

# Why it is not, in words.
string[] unfit_reasons

# Combinations of channels that the data never varied. The matrices say nothing about them.
string[] unexcited

# True while the model is not being updated.
bool frozen

# The whole model, with its detector and guard, as the JSON of a model file.
string json
