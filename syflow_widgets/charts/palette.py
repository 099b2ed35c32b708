"""One colour for each rule, the same in the explorer and in Altair."""

# Okabe and Ito's colour-blind-safe hues, shaded to stand on white and on near-black alike.
RULE_COLOURS = ("#2b7fd0", "#dd8a0b", "#0e9f78", "#c9649f", "#d55e2b", "#4aa8d8", "#8c74d6")
POPULATION_COLOUR = "#cfd2d6"


def colour_of(label: str) -> str:
    """The colour of rule "A", "B", …, "AA", …. It follows the label, so it never changes."""
    number = 0
    for letter in label:
        number = 26 * number + ord(letter) - ord("A") + 1
    return RULE_COLOURS[(number - 1) % len(RULE_COLOURS)]
