"""The tuned constants of the SyFlow search, each with what it trades off.

`python -m benchmarks.tuning` switches off one at a time, and shows what that costs. The annealing's
own knobs are those of `Schedule`.
"""

# What each flow pays, in nats, for being freer than a shift. Higher costs see faint shifts better,
# and changes of shape less well.
SCALE_COST = 1.5
HISTOGRAM_COST = 3.0  # Times about the root of its number of parameters.
WINDOW_COST = 1.0  # Times the log of the number of windows.
# The search cuts each target bin into this many, so that a window can fit a narrow spike.
TARGET_BIN_PARTS = 3

# With a direction, the shift that way must account for this much of the divergence, or else be
# this many standard errors. A subgroup that is only wider has neither.
LEAST_SHIFT, CLEAR_SHIFT = 0.1, 3.0

# Neighbouring cuts pick nearly the same rows, so n cuts offer only about n^0.45 chances of luck.
# More loses rules of many bounds in a short table.
CUT_EXPONENT = 0.45
MISSING_COST = 1.0  # In nats, for the "or missing" that makes a condition harder to read.
# A feature that shows nothing alone costs up to this many nats more than one that does. More
# keeps noise out of faint rules, and less lets in features that matter only together.
IRRELEVANCE_COST = 5.0
# In a long table luck explains nothing, so each condition must also add this share of the score.
CONDITION_DISCOUNT = 0.01

# The share of the possible luck that a rule is charged. It is all of it where the best single cut
# is faint, since slivers would win there, and half where that cut earns FAINT_NATS for each row.
# Strong tables get LEAST_CAUTION: more makes their rules too short, and worse on unseen rows.
FAINT_NATS = 0.012
LEAST_CAUTION = 0.005
# Where rows come in groups, a rule must have rows of this many that were searched. More would
# hide a true effect in a few of them.
FEWEST_GROUPS = 5
# Whatever the caution, the rows that a condition shuts out must differ from those that it lets in,
# by its cost less these nats. More lets in lucky sets of levels, and less loses true bounds.
CONTRAST_ALLOWANCE = 6.0
# That allowance is whole where this share of the other features show an effect alone, and falls to
# nothing where none does. There a further condition is most likely noise.
RELEVANT_SHARE = 0.4
# A later rule's fresh rows may earn this many times what all its rows would. With no limit, it
# could stand out among the fresh rows, and yet be like the table as a whole.
FRESH_LEAD = 1.3
# At least this share of its rows is fresh, so its Jaccard index with an earlier rule is under 0.6.
FRESH_SHARE = 0.42
# A part of it only steps around an earlier rule if the rule scores higher without it, and its
# fresh rows keep this share of their score, or less if the rule gains much. A lower share would
# drop true conditions beside a loud rule.
STEPPING_AROUND = 0.5

# The annealing takes as many rows as give the best single cut this many nats, and at least
# FEWEST_ROWS, in which a small subgroup can show beside a loud one. More rows cost time.
ENOUGH_NATS = 150
FEWEST_ROWS = 8_000
# In a wide table, features that add to the best cuts are annealed too, though weak alone.
EXTENDED_CUTS = 2

# Conditions are free at first, so that those which only pay together can get in. Their cost rises
# until this share of the steps is done, and from then on those that do not pay are pruned.
EXPLORING_SHARE = 0.5

# A move of the finish must gain this many nats. Smaller gains fit single rows, which the soft
# bounds had rightly smoothed over.
LEAST_GAIN = 1.0
# A bound goes to the most likely edge of the subgroup if that costs less than the nats by which
# the score's own peak can be lucky. These are for no caution and for full caution.
EDGE_NATS = 2.0, 12.0
# Places whose scores differ by about this many nats are equally good, so a rounder bound wins.
ROUNDING_NATS = 1.5

# `python -m benchmarks.readability` measures what the rest cost on unseen rows.
# Past its free words, a rule's nth word costs n times WORD_COST of its score, up to a limit.
FREE_WORDS, WORD_COST = 12, 0.0012
# Long names make long rules of few words. Past this many characters, each costs a share too.
LONG_TEXT, LONG_TEXT_COST = 200, 0.003
# A bound or a level must decide this many rows: the first in a small subgroup, and the second in
# a large one. More loses true bounds in tables of a few hundred rows.
HANDFUL = 5, 10
# A level is named only if its own rows add this many nats.
LEVEL_NATS = 3.0
