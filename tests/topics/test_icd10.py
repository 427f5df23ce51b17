import pytest

from raydist import InputError, load_topics


def test_the_whole_tree_goes_down_to_categories():
    tree = load_topics(nonspecific=True)
    assert len(tree.leaves) == 2050
    assert sum(node.parent is None for node in tree.nodes) == 22
    assert tree.ancestors("C34") == ["C30-C39", "C00-C75", "C00-C97", "II"]


def test_nonspecific_categories_are_left_out_unless_named(icd10):
    assert {"E11", "I21", "J45", "G70"} <= set(icd10.leaves)
    assert not {"E13", "E14", "H03", "A18", "U07"} & set(icd10.leaves)
    assert load_topics(include="J18").leaves == ["J18"]


@pytest.mark.parametrize("term", ["E10-E11", "e10–e11", "E10 - 11", "E10, E11.9", ["e109", "E11"]])
def test_codes_as_people_type_them(term):
    assert load_topics(include=term).leaves == ["E10", "E11"]


@pytest.mark.parametrize("term", ["IX", "ix", "9", "Chapter IX", "I00-I99"])
def test_a_chapter(icd10, term):
    assert load_topics(include=term).leaves == icd10.leaves_under("IX")


def test_exclude_prunes_emptied_branches():
    tree = load_topics(include="VII-IX", exclude=["VIII", "I20-I25"])
    assert [id in tree for id in ("VII", "VIII", "I20-I25", "I10")] == [True, False, False, True]


@pytest.mark.parametrize(
    "options", [{"include": "heart"}, {"exclude": "I25-I20"}, {"include": "IX", "exclude": "IX"}]
)
def test_a_selection_of_nothing_is_an_error(options):
    with pytest.raises(InputError):
        load_topics(**options)
