import math

import numpy as np

from driftsim.simulator.live.clock import GRACE, SETTLE, WallClock

NOW, DAY, START = 1_800_000_000.0, 86_400, 1_799_990_000.0


def clock_after(*batches, lateness=0.0):
    """Each batch is its times, and the latest time that the windower then believes."""
    clock = WallClock(lateness)
    for times, believed in batches:
        clock.observe(np.array(times), NOW, believed)
    return clock


def test_fresh_events_start_it_and_it_stays_the_lateness_and_their_delay_behind():
    clock = clock_after(([NOW - 5], NOW - 5), lateness=600)
    assert clock.reached(NOW + 1000, START) == NOW + 1000 - 600 - 5 - GRACE


def test_a_first_event_starts_it_however_old_the_model_is():
    assert clock_after(([NOW], NOW - 400 * DAY)).reached(NOW + 10, START) == NOW + 10 - GRACE


def test_it_never_runs_before_any_event_or_on_old_or_future_data():
    for batches in ([], [([NOW - 3600], NOW - 3600)], [([NOW + DAY], NOW + DAY)]):
        assert clock_after(*batches).reached(NOW + DAY, START) == -math.inf


def test_one_of_today_s_dates_in_a_replay_does_not_start_it():
    old = NOW - 400 * DAY
    assert clock_after(([old], old), ([NOW], old)).reached(NOW + DAY, START) == -math.inf
    assert clock_after(([NOW], old - 1), ([old], old)).reached(NOW + DAY, START) == -math.inf


def test_a_replay_that_catches_up_starts_it_and_a_stray_date_does_not_stop_it():
    clock = clock_after(([NOW - DAY], NOW - DAY), ([NOW], NOW), ([NOW + 9000 * DAY, NOW - 5000], NOW))
    assert clock.reached(NOW + 10, START) == NOW + 10 - GRACE


def test_after_an_outage_senders_get_as_long_again_even_across_a_restart():
    clock, back = WallClock(0, **clock_after(([NOW], NOW)).facts()), NOW + 300
    assert clock.reached(back + 299, back) == -math.inf
    assert clock.reached(back + 300 + SETTLE, back) > back
