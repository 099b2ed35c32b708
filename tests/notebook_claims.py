"""What each notebook's prose says of its output, and an expression that holds if that is so.

Each expression is evaluated in the notebook, just before the cell that has those words.
"""

FIRST = "explorer.session.subgroups[0]"
CLAIMS = {
    "quick_start": {
        "The first rule picks deep storms": (
            f"{{(type(x), x.feature) for x in {FIRST}.rule.conditions}} == "
            f"{{(sw.Interval, 'longitude'), (sw.Interval, 'pressure')}} and {FIRST}.supported "
            f"and abs((x := storms.wind_change.groupby({FIRST}.mask)).mean().diff()[True]) < 2 "
            "and x.std()[True] > 2 * x.std()[False]"
        ),
        "Drag a bound": "all('pressure' not in each.rule.features for each in session.subgroups)",
        "A rule that you steer gets": f"{FIRST}.origin == 'steered' and {FIRST}.supported",
        "Now try your own table": "len(storms.query(str(first.rule))) == first.size",
    },
    "refining_rules": {
        "The rule leans on triglycerides": f"'log_triglycerides' in {FIRST}.rule.features",
        "Body mass index is one of the marks": f"'bmi' in {FIRST}.rule.features",
        "The other conditions were learned": "len(others.conditions) > 0",
        "The locked bound has not moved": f"sw.Interval('bmi', 25) in {FIRST}.rule.conditions",
        "even allowing for your steering": "subgroup.origin == 'steered' and subgroup.supported",
        "The fresh patients have had no say": (
            "subgroup.contributions().eval("
            "'size_without > @subgroup.size and score_without < @subgroup.score').all()"
        ),
        "The rule is supported, and the 95% interval": (
            "session.evaluate(fresh).eval('supported and difference_low > 30').all()"
        ),
    },
    "why_did_it_change": {
        "The device is mostly mix": (
            "(b := session.breakdown()).rule.iloc[:2].tolist() == "
            "['device == \"mobile\"', 'region == \"north\"'] and b.mix.A < 3 * b.rate.A < 0 "
            "and b.rate.B < -5 * abs(b.mix.B) and abs(b.contribution['rest']) < 1"
        ),
        "The totals give the same two rules": (
            "set(sw.discover(totals.reset_index(), 'value', exposure='orders', "
            "change='month', progress=False).breakdown().rule.dropna()) == set(b.rule.dropna())"
        ),
    },
    "which_question": {
        "Who pays more than others": "'Where gigabytes' in first_finding(bills, 'bill')",
        "Most customers have not left yet": (
            "first_finding(complaints, 'complaints').split()[1] in ('joined', 'years')"
        ),
        "A survey reached few": (
            "'joined >=' in first_finding(stays, 'stayed', direction='low', ignore='left')"
        ),
        "All six questions led to age and plan": (
            "'Ely' in first_finding(survey, 'score', ignore='weight') and all("
            "'age <' in text and 'prepaid' in text and 'cannot explain' in text for text in "
            "[by_rate, weighted, *(x.session.subgroups[0].summary "
            "for x in (adjusted, compared, sloped, survival))])"
        ),
    },
    "trusting_a_rule": {
        "Then more than one rule passes": "naive.to_frame().supported.sum() > 1",
        "Only the true rule is beyond chance": (
            "[each.label for each in explorer.session.subgroups if each.supported] == ['A']"
        ),
        "The first interval holds the true 400": (
            "figures.eval('corrected_low < 400 < corrected_high').iloc[0]"
        ),
        "only its condition on age is": (
            "own.supported and own.contributions().supported.tolist() == [True, False]"
        ),
        "The true rule returns in every half": (
            "(stability.rule_found == 1).eq(stability.label == 'A').all()"
        ),
        "Age and the year of birth": (
            "{*rule.rule.features, *sw.Rule.parse(session.alternatives('A').rule[0]).features} "
            "== {'age', 'born'}"
        ),
    },
    "overlaps_and_rule_sets": {
        "a long bill means Chinstrap": (
            "(penguins.species[explorer.session.subgroups[1].mask] == 'Chinstrap').mean() > 0.9"
        ),
        "B is indented under A": "explorer.session.subgroups[1].parent == 'A'",
        "| kind | here | what to do |": (
            "[sw.discover(penguins, 'body_mass_g', rules=pair, n_rules=0).overlaps()['kind'][0] "
            "for pair in pairs] == 'exception redundant uncertain dominated interaction'.split()"
        ),
        "Such a set also predicts": "rule_set.bits < no_rules.bits / 2",
        "The rules have no order": "accuracy > 0.9",
    },
    "where_a_classifier_fails": {
        "That is too few mistakes to search": "mistaken.sum() < 30",
        "The first one is": f"{FIRST}.supported",
        "A small part of the table holds most of the mistakes": (
            "hard.mask.mean() < 0.3 and mistaken[hard.mask].sum() > mistaken.sum() / 2"
        ),
        "the border where the two diagnoses mix": "0.25 < malignant[hard.mask].mean() < 0.75",
        "It would not catch every mistake": "mistaken[~hard.mask].any()",
    },
    "joint_and_image_targets": {
        "chance could explain the best rule": "alone.subgroups[0].supported is False",
        "That is the corner": "(together.subgroups[0].mask == corner).mean() > 0.99",
        "Each rule holds one digit in nine of ten cases or more": (
            "np.allclose(sorted(labels[x.mask].mean() for x in digits.subgroups), [0, 1], atol=0.1)"
        ),
    },
    "how_syflow_works": {
        "The shift flow needs a much smaller effect": (
            "power.pivot(index='shift', columns='density', values='noticed')"
            ".eval('`shift flow` - `20 bins`').max() > 0.4"
        ),
        "A small γ picks a few very unusual rows": (
            "trade.share.is_monotonic_increasing and trade.kl.is_monotonic_decreasing"
        ),
        "the bounds close in on the truth": "set(annealed.rule.features) == set(truth.features)",
        "A search this flexible": "(finished.mask != truth.mask(data)).sum() < 10",
        "the corrected test keeps that promise": "significant['corrected'].sum() <= 3",
        "The t-test is fooled far more often": "significant['t-test'].sum() >= 8",
    },
}
