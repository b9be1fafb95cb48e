"""The picture of the sweeps."""

from matplotlib.figure import Figure

from reno_ros.files import replacing


def plot_sweeps(curves, base, limit, path):
    """`curves` maps (switching, axis) to the axis's values and each method's seconds."""
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    panels = figure.subplots(len(curves) // len(base), len(base), sharey=True)
    for panel, ((switching, axis), (values, seconds)) in zip(
        panels.flat, curves.items(), strict=True
    ):
        for (name, times), marker in zip(seconds.items(), "osD^", strict=True):
            panel.plot(values, times, marker=marker, markersize=4, label=name)
        panel.axhline(limit, color="grey", linestyle=":", label="time limit")
        fixed = ", ".join(f"{name} = {value:,}" for name, value in base.items() if name != axis)
        panel.set(yscale="log", xscale="log" if axis == "N" else "linear", xlabel=axis)
        panel.set_title(f"{switching} switches, {fixed}", fontsize=10)
        panel.set_xticks(values, [f"{value:,}" for value in values])
        panel.minorticks_off()
    for panel in panels[:, 0]:
        panel.set_ylabel('CPU seconds to a "yes"')
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)
