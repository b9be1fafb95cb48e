import pytest
from hypothesis import given
from hypothesis import strategies as st

from reno_ros import RenoError
from reno_ros.signals.channels import Channels, select

NAMES = ["/js/b/position", "/js/a/position", "/js/a/effort", "q10", "q2", "Q2", "/f/data[1]"]


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ("/js/*/position", ("/js/a/position", "/js/b/position")),
        (" js/A/Effort , q2", ("/js/a/effort", "q2")),
        ("q*", ("q2", "q10")),
        ("/f/data[1]", ("/f/data[1]",)),
        ("/f/data[0-3]", ("/f/data[1]",)),
    ],
)
def test_selects_by_name_or_glob(patterns, expected):
    assert select(patterns, NAMES) == expected


@given(st.permutations(NAMES))
def test_the_order_of_the_names_does_not_matter(names):
    assert select("/js/*", names) == select("/js/*", NAMES)


def test_a_typo_lists_the_nearest_names_and_a_double_is_refused():
    with pytest.raises(RenoError, match="choose from: /js/a/effort"):
        select("/js/a/efort", NAMES)
    with pytest.raises(RenoError, match="chosen twice"):
        Channels.choose("/js/*", "*effort", NAMES)
