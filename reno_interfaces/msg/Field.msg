# A batch of functions, each sampled on the same regular grid.

uint32 samples
uint32 channels

# Points along each axis.
uint32[] shape

# The domain's length along each axis, and whether the axis wraps around. A request that
# states them must agree with the model. Empty means the model's own.
float64[] extent
bool[] periodic

# Where point j of n lies along each axis, as a share of the extent. Empty means the model's own.
uint8 CELL=0  # (j + 1/2) / n
uint8 NODE=1  # j / n on a periodic axis, j / (n - 1) on a bounded one
uint8[] centring

# samples * channels * shape[0] * shape[1] ... values, row-major: the last axis varies fastest.
float32[] data
