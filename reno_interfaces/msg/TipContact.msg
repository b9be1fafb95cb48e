# One tip's contact and force. Vectors are in the axes of Contacts.header.frame_id.

# The tip's link.
string tip

# 0 while the limb is free, and 1 while it touches something, at the tip or elsewhere.
int32 contact

# The probability that contact is right, from 0.5 to 1.
float64 probability

# The link that is most likely touched. It is the tip for a plain force there, and the limb's last
# moving link for a twist. Empty while free.
string link

# The force on the tip, in N. It is 0 while the tip is free, and NaN where no efforts are reported.
float64[3] force

# The covariance of the force, row-major, in N².
float64[9] covariance

# Near a singularity, the unit vector along which the joints cannot feel a force. Otherwise 0.
float64[3] unseen

# The index into SwitchedModel.modes of the surface that the tip is on, or -1.
int32 surface_mode

# The kilograms that the tip has picked up, beyond its tool.
float64 payload
