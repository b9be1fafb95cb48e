# A switched linear model and its certificate. The topic is latched: subscribe with
# transient-local durability. After a reset the model has no modes.

# The stamp of the newest sample that the model has seen.
std_msgs/Header header

# Grows with every change, also across resets and loads.
uint32 revision

# The channels, in the order of the rows and columns of the matrices.
string[] state_names
string[] input_names

# The length of one step, in seconds.
float64 dt

# Mode.mode is an index into this list.
AffineMode[] modes

# A mode explains a step when it predicts every state channel within this much, in the
# channel's own unit. tolerance_revision is the revision that fixed it and the budget.
float64[] tolerance
uint32 tolerance_revision

# The share of samples that a "yes" may leave out, from 0 to 1.
float64 outlier_budget

string YES="yes"          # The modes explain all but samples_left_out of the samples, within the budget.
string NO="no"            # Proved: no set of this many modes fits at 0.8 of the tolerance.
string UNKNOWN="unknown"  # The search ran out of time. The modes are the best fit so far.
string verdict

# How many samples were judged, and how many of them no mode explains.
uint32 samples
uint32 samples_left_out

# True when the verdict is YES, the inputs were excited and held-out rollouts stayed bounded.
bool fit_for_control

# Why it is not, in words.
string[] unfit_reasons

# Combinations of channels that the data never varied. The matrices say nothing about them.
string[] unexcited

# True while the model is not being updated.
bool frozen

# The whole model, with its filter and guard, as the JSON of a model file.
string json
