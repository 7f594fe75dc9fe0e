from annotations.labelling.originals import originals_find


def test_a_bare_number_is_of_the_items_own_repository_where_that_has_it(team):
    elsewhere = team.candidates(3, "Glow")
    duplicate, original = team.candidates(2)

    def found(text):
        return [each["id"] for each in originals_find(duplicate, text)]

    assert found("2") == found("#2") == [original.id]
    assert found("3") == [elsewhere[2].id]
    assert found(str(elsewhere[1].item)) == [elsewhere[1].id]
