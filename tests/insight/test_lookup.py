import pytest

from blocktimer import Chain, InvalidInput, NotFound
from tests.insight.helpers import deploy_loop, stretches
from tests.support import Puppet, lane_for


def test_any_unique_start_of_an_id_will_do(chain):
    timer_id = Puppet(chain).schedule(3)
    digits = timer_id.hex()
    for blocks in (0, 1, 5):
        chain.advance(blocks)
        for name in (timer_id, timer_id[:2], digits[:1], f" 0X{digits[:7].upper()}\n", "0x" + digits):
            assert chain.explain(name).timer_id == timer_id


def test_a_start_that_several_ids_share_is_refused(chain):
    starts = [one.hex()[0] for one in Puppet(chain).schedule_many(17, 3)]
    with pytest.raises(InvalidInput, match="give more digits"):
        chain.explain(max(starts, key=starts.count))


@pytest.mark.parametrize("name", ["", "0x", b"", "xyz", "f" * 65, 7, None])
def test_what_is_no_id_is_refused(chain, name):
    with pytest.raises(InvalidInput, match="hexadecimal digits"):
        chain.explain(name)


def test_an_unknown_id_is_not_found(chain):
    with pytest.raises(NotFound, match=r"starts with 0xabc; check the id\.$"):
        chain.explain("abc")


def test_pruned_history_is_owned_up_to():
    chain = Chain(keep_blocks=3, **lane_for(1))
    ids = Puppet(chain).schedule_many(9, 10)
    chain.advance_to(15)
    for timer_id, status, last in ((ids[-1], "waiting", 15), (ids[5], "fired", 14)):
        told = chain.explain(timer_id)
        assert (told.status, told.due_height, stretches(told)) == (status, 10, [(13, last, "lane_full")])
        assert "pruned up to block 12" in str(told)
    with pytest.raises(NotFound, match="pruned up to block 12"):
        chain.explain(ids[0])


def test_an_imported_chain_knows_a_loops_start_but_not_its_past(chain, tmp_path):
    deploy_loop(chain)
    first = chain.timers()[0].id
    chain.advance(35)
    chain.export(tmp_path / "export")
    imported, timer_id = Chain.from_export(tmp_path / "export"), chain.timers()[0].id
    for blocks in (0, 20):
        imported.advance(blocks)
        told = imported.explain(timer_id)
        assert (told.loop.first_timer_id, told.loop.position) == (first, 3)
        assert "imported at block 35" in told.notes[0]


def ask_everything(chain, actor):
    return (
        chain.explain(chain.timers(actor)[0].id),
        chain.forecast(actor, horizon=200),
        chain.quote(41),
        chain.profile(actor, "handle_timer", b"0", horizon=200),
        chain.review(),
    )


def test_no_answer_changes_a_chain_or_its_open_block():
    asked, control = Chain(), Chain()
    for chain in (asked, control):
        actor = deploy_loop(chain)
        chain.advance(15)
        Puppet(chain).schedule(41)
    assert ask_everything(asked, actor)[2].timers == 1
    assert asked.height == 15
    for chain in (asked, control):
        chain.advance(50)
    assert (asked.state_root, asked.events()) == (control.state_root, control.events())


def test_a_read_only_chain_gives_the_same_answers(tmp_path):
    with Chain.open(tmp_path / "data") as chain:
        actor = deploy_loop(chain)
        chain.advance(15)
        answers = ask_everything(chain, actor)
    with Chain.open(tmp_path / "data", readonly=True) as reader:
        assert ask_everything(reader, actor) == answers


def test_a_record_in_place_of_an_id_is_told_which_field_to_give(chain):
    deploy_loop(chain)
    with pytest.raises(InvalidInput, match=r"the \.id of this TimerInfo"):
        chain.explain(chain.timers()[0])
    with pytest.raises(InvalidInput, match=r"the \.timer_id of this TimerScheduled"):
        chain.explain(chain.events("TimerScheduled")[0])
