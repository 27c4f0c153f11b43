import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earmark.speakers.roster import Member, Roster


def shown(roster):
    summaries = (roster.table[:, slot].tolist() for slot in roster.slots)
    return list(zip(roster.members, summaries, strict=True))


def entry(speaker_id, revision):
    return Member(speaker_id, revision, str(speaker_id)), np.array([[speaker_id], [revision]], "f")


@given(st.lists(st.dictionaries(st.integers(0, 30), st.booleans(), max_size=12), max_size=25))
def test_every_revision_keeps_showing_its_own_speakers(batches):
    roster, expected, history = Roster(), {}, []
    for revision, changes in enumerate(batches, 1):
        present = [entry(key, revision) for key, exists in changes.items() if exists]
        roster = roster.updated(revision, set(changes), present)
        expected = {m: s for m, s in expected.items() if m.speaker_id not in changes}
        expected |= {member: summary.tolist() for member, summary in present}
        history.append((roster, list(expected.items())))
        assert roster.table.shape[1] <= 1.2 * len(roster.members)
    for earlier, speakers in history:
        assert shown(earlier) == speakers


def test_one_change_does_not_copy_the_rest():
    before = Roster().updated(1, set(range(100)), [entry(key, 1) for key in range(100)])
    after = before.updated(2, {3, 100}, [entry(100, 2)])
    assert np.shares_memory(before.table, after.table)
