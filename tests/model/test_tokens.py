from kg.values import term_hashes as tokens


def test_case_accents_and_endings_do_not_tell_words_apart():
    assert tokens.stems("CAFÉS, Ｐaintings; cats") == tokens.stems("cafe painted_cat") == {"cafe", "paint", "cat"}


def test_scripts_without_spaces_give_pairs_of_signs():
    assert tokens.stems("東京都 x") == {"東京", "京都", "x"}


def test_merged_hashes_are_those_of_the_whole():
    words = [f"w{n}" for n in range(500)]
    assert tokens.merged(tokens.hashed(words[:300]), tokens.hashed(words[200:])) == tokens.hashed(words)
    assert len(tokens.unpacked(tokens.hashed(words))) == tokens.PER_COLUMN
