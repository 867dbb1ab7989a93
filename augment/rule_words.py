"""The words that the rules write. The lexicon says which words to replace, but not with what."""


def _table(rows: str) -> list[list[str]]:
    return [row.split() for row in rows.replace("\n", ",").split(",") if row.strip()]


# Positive, negative and neutral words that fit the same place. A dash means that no neutral one does.
_ROWS = _table("""
    good bad ordinary, great terrible ordinary, better worse different, best worst latest, happy sad -, glad sorry -
    beautiful ugly ordinary, lucky unlucky -, proud ashamed -, excited worried -, strong weak average, safe unsafe -
    love hate notice, loves hates notices, loved hated noticed, loving hating noticing
    enjoy dread attend, enjoys dreads attends, enjoyed dreaded attended, enjoying dreading attending
    praise blame mention, praises blames mentions, praised blamed mentioned, praising blaming mentioning
    support oppose discuss, supports opposes discusses, supported opposed discussed, supporting opposing discussing
    honor insult mention, honors insults mentions, honored insulted mentioned, honoring insulting mentioning
    celebrate mourn mark, celebrates mourns marks, celebrated mourned marked, celebrating mourning marking
    helps hurts affects, helped harmed affected, improves ruins changes, improved ruined changed
    wins loses enters, won lost entered, winning losing entering, winner loser entrant, winners losers entrants
    succeeds fails continues, succeeded failed continued, success failure result, victory defeat result
    hero villain figure, heroes villains figures, joy misery routine, pleasure pain routine, delight disaster place
    congrats condolences -, congratulations condolences -, yay ugh -, :) :( -, :-) :-( -
""")
_LABELS = ("positive", "negative", "neutral")
COUNTERPARTS = {
    word: {label: other for label, other in zip(_LABELS, row, strict=True) if other != "-"}
    for row in _ROWS
    for word in row[:2]
}

# For any other sentiment word, by its part of speech.
BY_PART_OF_SPEECH = {
    tag: {label: words.split() for label, words in zip(_LABELS, columns, strict=False)}
    for tag, *columns in [
        (
            "JJ",
            "wonderful great lovely brilliant fantastic superb excellent amazing delightful impressive awesome",
            "terrible horrible dreadful awful pathetic lousy miserable disappointing shameful disgusting useless",
            "ordinary usual regular typical",
        ),
        ("JJR", "better nicer", "worse nastier", "different"),
        ("JJS", "best greatest", "worst poorest", "latest"),
    ]
}
FACES = {"positive": "\N{GRINNING FACE}", "negative": "\N{ANGRY FACE}"}
REMARKS = ("so {}", "just {}", "truly {}", "how {}", "this is {}", "simply {}")
