"""The colours of the built-in names, which the report and the dashboard share."""

# Each has a contrast of about 3 to 1 or more, on a white page and on a dark one.
BLUE, ORANGE, GREEN, PINK, PURPLE = "#2b7de0", "#dd7500", "#12996b", "#d9569a", "#9267e0"
CYAN, RED, GREY, OLIVE = "#159fb8", "#de4538", "#76808f", "#96900f"
COLOURS = {
    "none": RED,
    "persistence": ORANGE,
    "extrapolation": PINK,
    "anchor": GREEN,
    "tta": PURPLE,
    "tta+anchor": CYAN,
    "auto": BLUE,
    "oracle": GREY,
    "lemd": BLUE,
    "edgebank": OLIVE,
    "decayed_count": "#ad6a45",
}
