import time

from veridic.models.hub import quiet_loading
from veridic.programs.calls import fan_out


def test_two_models_never_load_at_once():
    inside = []

    def load(_):
        with quiet_loading():
            inside.append(1)
            time.sleep(0.02)
            together = len(inside)
            inside.pop()
        return together

    assert fan_out(load, range(4)) == [1] * 4
