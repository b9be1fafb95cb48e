# What a served model takes and gives.

string name

string[] input_names
string[] input_units
string[] output_names
string[] output_units
string[] parameter_names
string[] parameter_units

# The input channels and geometry, with no samples. This grid needs no resampling, so it is fastest.
Field input

# True when the model is alias-free up to rounding. Otherwise its aliasing is as measured here.
bool exact
float64 aliasing

# True for a network from `reno import`. It is not alias-free, and has no error estimate.
bool imported

# Whether each answer comes with an estimate of its error.
bool estimates_error

# The steps over which its rollouts were tested. 0 means that they are untested.
uint32 tested_steps

# Median relative L2 error on samples that were held out of training.
float64 held_out_error

# The certificate in words, as `reno verify` prints it.
string summary

# The whole certificate, and the geometry with each channel's training range, as JSON.
string certificate
string signature
