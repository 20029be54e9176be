"""The search's rules, with a scan and a check whose answers are planted."""

from types import SimpleNamespace

from fairgaze.methods.default.check import Candidate
from fairgaze.methods.default.scan import Proposal
from fairgaze.methods.default.search import WEAK_PER_PICTURE, Search, distinct


def search(proposals, faces):
    """The middles found and the places looked at, where the check is sure of `faces` and of nothing else."""
    looked = []

    def seen(place):
        middle, across = place.middle, place.across
        is_face = any(abs(middle - face.middle) + abs(across - face.across) < 1e-6 for face in faces)
        box = abs(across) * (2.1 + 2.8j)
        return Candidate(9 if is_face else -9, across, middle - across / 2, middle + across / 2, middle, box, 0)

    def look(levels, places):
        looked.extend(places)
        return list(map(seen, places))

    scan = SimpleNamespace(coarse=lambda levels: (list(proposals), []))
    return {face.middle for face in Search(scan, SimpleNamespace(look=look), []).faces()}, looked


def test_weaker_proposals_on_a_face_cost_no_look():
    face = Proposal(8, 300 + 300j, 100)
    assert search([face, Proposal(2, 310 + 320j, 60), Proposal(-1, 250 + 300j, 15)], [face]) == ({face.middle}, [face])


def test_a_face_behind_a_stronger_false_proposal_is_found():
    face = Proposal(2, 310 + 320j, 60)
    assert search([Proposal(8, 300 + 300j, 100), face], [face])[0] == {face.middle}


def test_a_large_face_does_not_swallow_a_clear_small_one():
    large, small = Proposal(9, 300 + 300j, 240), Proposal(6, 320 + 180j, 22)
    assert search([large, small], [large, small])[0] == {large.middle, small.middle}


def test_a_face_taken_to_lie_the_wrong_way_is_found():
    proposal = Proposal(3, 300 + 300j, 50)
    assert search([proposal], [face := proposal.turned(-1)])[0] == {face.middle}


def test_eyes_that_pass_either_way_up_are_handed_on_both_ways():
    upside_down, upright = Proposal(3, 300 + 300j, -50), Proposal(3, 300 + 300j, 50)
    assert upright.across in [place.across for place in search([upside_down], [upside_down, upright])[1]]


def test_faces_may_overlap_but_not_share_an_eye():
    def face(logit, middle, size):
        return Candidate(
            logit, size, middle - size / 2, middle + size / 2, middle + 0.4j * size, size * (2.1 + 2.8j), 0
        )

    on_its_eye, cheek_to_cheek = face(2, 350 + 300j, 45), face(3, 470 + 300j, 100)
    assert distinct([on_its_eye, face(8, 300 + 300j, 100), cheek_to_cheek]) == [1, 2]


def test_a_crowd_earns_more_looks_than_clutter_does():
    weak = [Proposal(-1.7 - number / 1000, complex(100 * number), 20) for number in range(5 * WEAK_PER_PICTURE)]
    assert len(search(weak, [])[1]) == WEAK_PER_PICTURE
    assert search(weak, weak)[0] == {face.middle for face in weak}
