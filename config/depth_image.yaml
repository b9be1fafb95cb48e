# Parameters for surrogate.launch.py: a depth image in, and the pad's pressure and displacement out.
# docs/surrogate-topics.md explains them.

/**/surrogate:
  ros__parameters:
    # The first model answers the topics.
    models: ["pad"]
    input_topics: ["depth/image_raw"]

    # The camera looks up at the object through a pad 20 mm thick, whose top is 100 mm away.
    # The model takes the penetration in thicknesses: (100 - millimetres) / 20.
    input_scales: [-0.05]
    input_offsets: [5.0]

    # The model's first axis is x. To use part of the image, give crop: [x, y, width, height].
    transpose: true

    # A pixel is (value - offset) / scale. These give metres, and Pa for a shear modulus of 100 kPa.
    output_scales: [50.0, 50.0, 50.0, 1.0e-5]
