"""The tuned constants of the SyFlow search, each with what it trades off.

`python -m benchmarks.tuning` switches off one at a time, and shows what that costs. The annealing's
own knobs are those of `Schedule`. Numbers that only save time or memory stand beside their code.
"""

# Flows

# What each flow pays, in nats, for being freer than a shift. Higher costs see faint shifts better,
# and changes of shape less well.
SCALE_COST = 1.5
SHAPE_COST = 3.0  # For a spline or a histogram, times about the root of its parameters.
SPLINE_KNOTS = 8  # More fit more noise, and fewer blur two modes into one.
# From this many rows, each target bin is cut into this many, so that a window can fit a spike.
FINE_FROM_ROWS, TARGET_BIN_PARTS = 3_000, 3
# With a direction, the shift that way must account for this much of the divergence, or else be
# this many standard errors. A subgroup that is only wider has neither.
LEAST_SHIFT, CLEAR_SHIFT = 0.1, 3.0

# Selection bias

# Neighbouring cuts pick nearly the same rows, so n cuts count as only about n^0.45 separate tests.
# More loses rules of many bounds in a short table.
CUT_EXPONENT = 0.45
# A feature that shows nothing alone costs up to this many nats more than one that does. More
# keeps noise out of faint rules, and less lets in features that matter only together.
# The second figure is for rules that `max_conditions` keeps to FEW_CONDITIONS, which noise cannot
# make long.
IRRELEVANCE_COSTS, FEW_CONDITIONS = (5.0, 1.5), 3
FIXED_CONDITION_COST = 5.0  # In nats: about what a search would have paid for a locked one.
# In a long table chance explains nothing, so each condition must also add this share of the score.
CONDITION_DISCOUNT = 0.01
# The caution is the share of its cost that a rule is charged. It is 1 where effects are faint,
# since small chance findings would win there. It is half where the features' best cuts together, or
# the rule itself, earn FAINT_NATS for each row. Strong tables get LEAST_CAUTION: more makes their
# rules too short, and worse on unseen rows.
FAINT_NATS = 0.04
LEAST_CAUTION = 0.005
# Whatever the caution, the rows that a condition shuts out must differ from those that it lets in,
# by its cost less these nats. More lets in chance sets of levels, and less loses true bounds.
# Where only one feature shows an effect alone, a second is most likely noise, and gets none.
CONTRAST_ALLOWANCE = 6.0
# A range wraps only if its smaller end differs from the middle by this many nats. With less, rules
# take in a lucky tail. Unless the axis is a cycle, it also counts as this many more conditions.
SECOND_END_NATS, OUTSIDE_LENGTH = 8.0, 1.0
# A rule must have this many searched groups, and this many rows of each arm. More would hide a
# true effect in a few of them.
FEWEST_GROUPS, FEWEST_ARM_ROWS = 5, 10

# Each row of totals holds many cases, so most of what differs between rows is real. The first rule
# is charged only this share of the cost that as many cases would have. Later rules pay the
# second share, as levels have no two ends to choose from, and conditions have no order.
COST_OF_TOTALS = (0.1, 0.7)

# Overlap, as `search/repetition.py` applies it

# At most this share of a rule's rows is covered, and no rerun comes this near to another rule by
# Jaccard's index. Less forbids natural rules, and more gives one finding twice.
NEAR_COPY = 0.58
SAME_ROWS = 0.8  # From this Jaccard index, two rules say the same thing.
# A later rule's fresh rows may earn this many times what all its rows would. With no limit it could
# stand out among them and yet be like the whole table, and at 1 `diversity` would earn nothing.
FRESH_LEAD = 1.3
UNLIMITED_LEAD = 1e6  # For where a row counts only for the first rule that holds it.
# A part of a rule only steps around an earlier one if the rule scores higher without it, and its
# fresh rows keep this share of their score, or less if the rule gains much. A lower share would
# drop true conditions beside a strong rule.
STEPPING_AROUND = 0.5

# Annealing

# It takes as many rows as give the best single cut this many nats, and at least FEWEST_ROWS, in
# which a small subgroup can show beside a strong one. More rows cost time.
ENOUGH_NATS = 150
FEWEST_ROWS = 8_000
NOISE_NATS = 4  # The best cut in a table of noise seldom earns more than its cost and these.
SURE_NATS = 12  # A start that earns its cost and these may beat the annealed rules as it is.
STEPS_PER_ROUND = 5  # Fewer cost time, and with more the flows lag behind their rules.
BATCH_NATS = 4  # The best start earns this in a minibatch. With less, faint conditions are lost.
# How far outside the data an open bound begins, and how far it may go, in temperatures. From
# further out, no gradient reaches it.
FIRST_SLACK, MOST_SLACK = 1.5, 3.0
# Conditions are free at first, so that those which only pay together can get in. Their cost rises
# until this share of the steps is done, and from then on those that do not pay are pruned.
EXPLORING_SHARE = 0.5
# At each of these shares of the steps, so many of the best starts take exact moves. Fewer lose
# score on real tables, and more cost time.
JUMPS = (0.75, 4), (0.9, 1)
# Over this last share of the steps the learning rate falls to 0, so that the bounds come to rest.
SETTLING_SHARE = 0.25
HOPELESS_SHARE = 0.3  # Beside a strong start, one with less of its score takes no exact moves.
SAME_START = 0.85  # From this Jaccard index with a better one, a start would only repeat its moves.
RERUN_DIVISOR = 2  # A rerun has the old rule as a start, so it takes fewer steps and starts.
BACKFITS = 2  # How often given columns are fitted again beside a rule.

# The frontier

# A start whose size is e^d times its aim keeps e^(−SIZE_PULL · d²) of its score. With more, its
# bounds swing back and forth, and with less it ends in another band.
SIZE_PULL = 2.0
RIVAL_STARTS = 3  # Besides the rule itself, so many of the best starts share the sizes.
LEAST_SPAN = 8  # Where locks keep a rule small, its sizes still span this factor.

# Joint targets

# Rough rules, with a third of the steps, are sought along this many directions of the target.
ROUGH_DIVISOR, DIRECTIONS = 3, 2
DIRECTION_ROWS, DIRECTION_NOISE = 10_000, 2.0  # The second in standard errors.
COARSE_CUTS = 0.15, 0.5, 0.85  # A first condition gains little, and more bins would drown that.

# Local refinement

NEAR_TIE = 0.9  # A rule with this share of another's score may win on other grounds.
# If the best rule keeps less than this share of its score as it is made short, so many distinct
# rules are refined, from among so many of the best starts.
KEPT_SHARE, REFINED_RIVALS, MOST_RIVALS = 0.94, 3, 10
# A move must gain this many nats. Smaller gains fit single rows, which the soft bounds had rightly
# smoothed over.
LEAST_GAIN = 1.0
# In a rule of up to this many conditions, one may stand for two if it picks rows this much alike.
# At 0.8, rules lose over 1% of their score on unseen rows.
MOST_REWORDED, REWORDING = 4, 0.9
REFINING_MULTIPLE = 12  # Bounds are placed on this many times the annealed rows, or on all.
NEAR_BINS, FAR_BINS = 2, 16  # How far a bound may move: to any good place, and to a sharp edge.
SHARP_NATS = 3  # How far the likelihood of a sharp edge stands above that at the ends of its reach.
# A bound goes to the most likely edge of the subgroup if that costs less than the nats by which
# the score's own peak can be biased. These are for no caution and for full caution.
EDGE_NATS = 2.0, 12.0
# Places whose scores differ by about this many nats are equally good, so a rounder bound wins. It
# may cost from the one to the other of these shares of the score.
ROUNDING_NATS, ROUNDING_SHARES = 1.5, (0.003, 0.05)
ROUNDING_LOSS = 0.5  # The log-belief that a bound gives up to be rounder than the best one near it.

# Short rules. `python -m benchmarks.readability` measures what these cost on unseen rows.

# In words of about six characters. They are the same for all names, so that renaming a column
# changes no rule.
CONDITION_WORDS, BOUND_WORDS, LEVEL_WORDS, MISSING_WORDS = 4.0, 1.5, 1.7, 3.5
# Past its free words, a rule's nth word costs n times WORD_COST of its score, up to a limit.
FREE_WORDS, WORD_COST = 12, 0.0012
# Long names make long rules of few words. Past this many characters, each costs a share too.
LONG_TEXT, LONG_TEXT_COST = 200, 0.003
# A true edge is worth any words. The score falls by this share with each share of rows past it.
EDGE_LOSS = 0.8
# A bound or a level must decide this many rows, or these shares of a small subgroup and of a short
# table. More loses true bounds.
HANDFUL, HANDFUL_SHARES = 10, (0.15, 0.015)
