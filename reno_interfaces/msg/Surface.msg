# A plane that a tip has pressed on, in the frame of the URDF's root link.

string tip

# Its index into SwitchedModel.modes.
int32 mode

# The normal points out of the surface. The tip's origin is on the plane when a touch begins.
float64[3] normal
float64[3] point

# In N/m. If hard is true, the surface gave too little to measure, and this is a lower bound.
float64 stiffness
bool hard

# In N·s/m.
float64 damping

# The coefficient of sliding friction. NaN until the tip has slid.
float64 friction

# A touch is on this surface if its normal force is within this many N of the surface's.
float64 tolerance
