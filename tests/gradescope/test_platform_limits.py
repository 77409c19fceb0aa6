import pytest

from grader.core.outcomes import Outcome
from grader.gradescope.platform_limits import PlatformLimits
from tests.support.files import write_tree

LIMIT = 768 << 20


def write_cgroup(directory, version, used_megabytes, kill_count=0):
    """The page cache fills the limit in both versions, and must not count as used."""
    used = used_megabytes << 20
    if version == 1:
        files = {
            "memory/memory.stat": f"hierarchical_memory_limit {LIMIT}\ntotal_cache {LIMIT}\ntotal_rss {used}\ntotal_rss_huge {used}\n",
            "memory/memory.oom_control": f"oom_kill_disable 0\noom_kill {kill_count}\n",
        }
    else:
        files = {
            "memory.max": f"{LIMIT}\n",
            "memory.stat": f"anon {used}\nfile {LIMIT}\nactive_anon {used}\n",
            "memory.events": f"oom_kill {kill_count}\n",
        }
    return write_tree(directory, files)


@pytest.mark.parametrize("version", [1, 2])
def test_memory_fault_precedes_the_cgroup_limit(tmp_path, version):
    limits = PlatformLimits(60, write_cgroup(tmp_path, version, 600))
    assert (limits.memory, limits.get_memory_fault(), limits.exceeded) == (LIMIT, None, set())
    write_cgroup(tmp_path, version, 700)
    assert limits.get_memory_fault().outcome is Outcome.NOT_RUN
    assert limits.exceeded == {"memory"}


@pytest.mark.parametrize("version", [1, 2])
def test_kill_by_the_kernel_is_one_memory_fault(tmp_path, version):
    limits = PlatformLimits(60, write_cgroup(tmp_path, version, 100))
    write_cgroup(tmp_path, version, 100, kill_count=1)
    assert "768 MB" in str(limits.get_memory_fault())
    assert limits.get_memory_fault() is None


def test_unlimited_cgroup_has_no_fault(tmp_path):
    limits = PlatformLimits(60, write_tree(tmp_path, {"memory.max": "max\n"}))
    assert (limits.get_memory_fault(), limits.get_time_fault()) == (None, None)
