from contextlib import suppress
from random import Random

import pytest

from blocktimer import COIN, Chain, Reverted
from tests.support import ONE_FP, POLICIES, Puppet, do, lane_for


def random_step(random, chain, puppets, ids):
    puppet, due = random.choice(puppets), chain.height + random.randint(2, 6)
    options = {
        "bid_fp": random.randrange(300) * ONE_FP,
        "max_priority_fee_per_cycle": random.choice([None, 0, 50]),
        "expires_at": random.choice([None, None, due + 1]),
        "retries": random.randrange(2),
    }
    match random.randrange(12):
        case 0:
            chain.governance.update_config(policy=random.choice(POLICIES))
        case 1:
            ids.append(puppet.watch([b"k"], **options))
        case 2 | 3:
            puppet.run(do.set_state(b"k", random.randbytes(2)))
        case 4 if ids:
            chain.governance.cancel_timer(random.choice(ids))
        case _:
            ids.append(puppet.schedule(due, *random.choice([[], [], [do.fail()]]), **options))


@pytest.mark.parametrize("seed", range(6))
def test_the_waits_of_every_fire_cover_exactly_the_blocks_that_it_was_late(seed):
    random, ids = Random(seed), []
    limits = {"max_fires_per_target": 1, "max_intake_per_block": 3, "max_carry_forward": 6}
    chain = Chain(policy=POLICIES[seed % 3], gc_cycles_per_block=2_000, **(lane_for(2) | limits))
    puppets = [Puppet(chain, fund=coins * COIN) for coins in (8, 1_000, 1_000)]
    for _ in range(25):
        for _ in range(5):
            with suppress(Reverted):
                random_step(random, chain, puppets, ids)
        chain.advance()

    late_blocks = 0
    for told in map(chain.explain, ids):
        waited = [height for wait in told.waits for height in range(wait.first_height, wait.last_height + 1)]
        assert waited == sorted(set(waited))
        late = [height for fire in told.fires for height in range(fire.due_height, fire.height)]
        if told.status == "waiting":
            late += range(told.due_height, chain.height + 1)
        if told.status in ("fired", "failed") or (told.kind == "HEIGHT" and told.status == "waiting"):
            assert waited == late, str(told)
        assert set(late) <= set(waited), str(told)
        assert told.advice or not waited or told.status == "cancelled", str(told)
        late_blocks += len(late)
    assert late_blocks > 50
