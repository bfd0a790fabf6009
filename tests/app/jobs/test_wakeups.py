import sys
from multiprocessing.connection import wait

import pytest

from app.jobs import wakeups


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has sockets without a file")
def test_a_notification_reaches_the_first_listener_of_its_topic_and_directory_alone(tmp_path):
    with (
        wakeups.listen(tmp_path, "queue") as first,
        wakeups.listen(tmp_path, "queue") as second,
        wakeups.listen(tmp_path, "job_1") as other_topic,
        wakeups.listen(tmp_path / "other", "queue") as other_directory,
    ):
        listeners = [first, second, other_topic, other_directory]
        assert wait(listeners, 0) == []
        for _ in range(1000):  # More than a socket holds: notifying never waits.
            wakeups.notify(tmp_path, "queue")
        wakeups.notify(tmp_path, "nobody")
        assert wait(listeners, 0) == [first]
