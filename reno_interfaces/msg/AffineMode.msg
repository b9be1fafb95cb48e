# One mode: next_state = A state + B input + c, over one step of dt.

# The contact state that this mode belongs to.
int32 contact

# That contact state's name, if a user gave it one.
string contact_name

# False for a mode that a refit retired. It keeps its place in the list, and is never reported.
bool active

# Row-major, in the order of SwitchedModel.state_names and input_names. With Eigen:
#   Map<const Matrix<double, Dynamic, Dynamic, RowMajor>>(a.data(), states, states)
float64[] a  # states x states
float64[] b  # states x inputs
float64[] c  # states

# The length of the step, in seconds. It is the same for every mode.
float64 dt

# How many steps of the training window were in this mode.
uint32 samples
