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

# Median relative L2 error on samples that were held out of training.
float64 held_out_error

# The whole certificate, as JSON.
string certificate
